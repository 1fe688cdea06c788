cli_libcli_a_SOURCES += \
	cli/target/binary.c cli/target/binary.h \
	cli/target/calls.c \
	cli/target/core.h \
	cli/target/core_file.c cli/target/core_file.h \
	cli/target/core_format.c cli/target/core_format.h \
	cli/target/core_output.c cli/target/core_output.h \
	cli/target/core_writer.c cli/target/core_writer.h \
	cli/target/core_writer_notes.c cli/target/core_writer_notes.h \
	cli/target/crash_watch.c cli/target/crash_watch.h \
	cli/target/debug_session.c cli/target/debug_session.h \
	cli/target/decoder.c cli/target/decoder.h \
	cli/target/elf_image.c cli/target/elf_image.h \
	cli/target/frames.c cli/target/frames.h \
	cli/target/globals.c \
	cli/target/memory.c \
	cli/target/modules.c \
	cli/target/moved_files.c cli/target/moved_files.h \
	cli/target/notes.c \
	cli/target/proc.c cli/target/proc.h \
	cli/target/segments.c \
	cli/target/snapshot.c cli/target/snapshot.h \
	cli/target/symbols.c cli/target/symbols.h \
	cli/target/symbols_module.c cli/target/symbols_module.h \
	cli/target/target.c cli/target/target.h \
	cli/target/tracee.c cli/target/tracee.h \
	cli/target/unpack.c cli/target/unpack.h
