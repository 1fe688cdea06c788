MCHECK_SOURCES += \
	libmcheck/interpose/bounds.c libmcheck/interpose/bounds.h \
	libmcheck/interpose/exec.c \
	libmcheck/interpose/interposed.c \
	libmcheck/interpose/new_threads.c \
	libmcheck/interpose/pages.c \
	libmcheck/interpose/signals.c \
	libmcheck/interpose/string_checks.c \
	libmcheck/interpose/string_table.c libmcheck/interpose/string_table.h \
	libmcheck/interpose/wait.c
