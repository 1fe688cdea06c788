# What the commands share.
cli_libcli_a_SOURCES += \
	cli/cmd/command.c cli/cmd/command.h \
	cli/cmd/flags.c cli/cmd/flags.h \
	cli/cmd/heap_flags.c cli/cmd/heap_flags.h \
	cli/cmd/question.c cli/cmd/question.h \
	cli/cmd/trace_flags.c cli/cmd/trace_flags.h

bin_heapward_SOURCES = \
	cli/cmd/blocks.c \
	cli/cmd/diff.c \
	cli/cmd/dump.c \
	cli/cmd/explain.c \
	cli/cmd/html.c \
	cli/cmd/leaks.c \
	cli/cmd/main.c \
	cli/cmd/profile.c \
	cli/cmd/replay.c \
	cli/cmd/run.c \
	cli/cmd/snapshot.c \
	cli/cmd/symbolize.c \
	cli/cmd/top.c \
	cli/cmd/trace.c \
	cli/cmd/triage.c \
	cli/cmd/verify.c \
	cli/cmd/why.c
