cli_libcli_a_SOURCES += \
	cli/target/arguments.c cli/target/arguments.h \
	cli/target/fault.c cli/target/fault.h \
	cli/target/memory.c \
	cli/target/open.c \
	cli/target/target.h

include cli/target/core/local.mk
include cli/target/live/local.mk
include cli/target/symbols/local.mk
