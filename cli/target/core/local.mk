cli_libcli_a_SOURCES += \
	cli/target/core/core.c cli/target/core/core.h \
	cli/target/core/core_file.c cli/target/core/core_file.h \
	cli/target/core/core_format.c cli/target/core/core_format.h \
	cli/target/core/core_output.c cli/target/core/core_output.h \
	cli/target/core/core_writer.c cli/target/core/core_writer.h \
	cli/target/core/core_writer_notes.c cli/target/core/core_writer_notes.h \
	cli/target/core/decoder.c cli/target/core/decoder.h \
	cli/target/core/notes.c \
	cli/target/core/program_headers.c cli/target/core/program_headers.h \
	cli/target/core/segments.c \
	cli/target/core/unpack.c cli/target/core/unpack.h
