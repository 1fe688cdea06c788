MCHECK_SOURCES += \
	libmcheck/interpose/bounds.c libmcheck/interpose/bounds.h \
	libmcheck/interpose/calls.def \
	libmcheck/interpose/daemon.c \
	libmcheck/interpose/every_row.def \
	libmcheck/interpose/exec.c \
	libmcheck/interpose/format_checks.c libmcheck/interpose/format_checks.h \
	libmcheck/interpose/interposed.c \
	libmcheck/interpose/kernel_checks.c libmcheck/interpose/kernel_checks.h \
	libmcheck/interpose/new_threads.c \
	libmcheck/interpose/overlap_checks.c libmcheck/interpose/overlap_checks.h \
	libmcheck/interpose/pages.c \
	libmcheck/interpose/signals.c \
	libmcheck/interpose/stand_ins.c libmcheck/interpose/stand_ins.h \
	libmcheck/interpose/string_checks.c libmcheck/interpose/string_checks.h \
	libmcheck/interpose/string_table.c libmcheck/interpose/string_table.h \
	libmcheck/interpose/wait.c \
	libmcheck/interpose/wrappers.c
