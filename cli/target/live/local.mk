cli_libcli_a_SOURCES += \
	cli/target/live/crash_watch.c cli/target/live/crash_watch.h \
	cli/target/live/proc.c cli/target/live/proc.h \
	cli/target/live/snapshot.c cli/target/live/snapshot.h \
	cli/target/live/tracee.c cli/target/live/tracee.h
