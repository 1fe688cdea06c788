# Cores and live processes.
cli_libcli_a_SOURCES += \
	cli/base/progress.c cli/base/progress.h \
	cli/target/target.h
