cli_libcli_a_SOURCES += \
	cli/target/symbols/binary.c cli/target/symbols/binary.h \
	cli/target/symbols/call_sites.c cli/target/symbols/call_sites.h \
	cli/target/symbols/calls.c \
	cli/target/symbols/debug_session.c cli/target/symbols/debug_session.h \
	cli/target/symbols/demangle.c cli/target/symbols/demangle.h \
	cli/target/symbols/elf_image.c cli/target/symbols/elf_image.h \
	cli/target/symbols/frames.c cli/target/symbols/frames.h \
	cli/target/symbols/globals.c \
	cli/target/symbols/members.c cli/target/symbols/members.h \
	cli/target/symbols/modules.c \
	cli/target/symbols/moved_files.c cli/target/symbols/moved_files.h \
	cli/target/symbols/symbols.c cli/target/symbols/symbols.h \
	cli/target/symbols/symbols_module.c cli/target/symbols/symbols_module.h
