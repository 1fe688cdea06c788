# libmtrace.so.
preload_PROGRAMS += lib/heapward/libmtrace.so
lib_heapward_libmtrace_so_CFLAGS = $(PRELOAD_CFLAGS) -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free
lib_heapward_libmtrace_so_LDFLAGS = $(PRELOAD_LINK) -pthread
lib_heapward_libmtrace_so_LDADD = libmcheck/librt.a
lib_heapward_libmtrace_so_SOURCES = \
	libmtrace/definitions.c libmtrace/definitions.h \
	libmtrace/file.c libmtrace/file.h \
	libmtrace/format.h \
	libmtrace/malloc.c \
	libmtrace/next.c libmtrace/next.h \
	libmtrace/operators.c libmtrace/operators.h \
	libmtrace/options.c libmtrace/options.h \
	libmtrace/process.c \
	libmtrace/recorder.c libmtrace/recorder.h \
	libmtrace/sampler.c libmtrace/sampler.h \
	libmtrace/stream.c libmtrace/stream.h \
	libmtrace/text_log.c libmtrace/text_log.h
