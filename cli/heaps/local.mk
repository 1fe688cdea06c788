cli_libcli_a_SOURCES += \
	cli/heaps/blocks.c cli/heaps/blocks.h \
	cli/heaps/crash.c cli/heaps/crash.h \
	cli/heaps/glibc/arenas.c \
	cli/heaps/glibc/caches.c \
	cli/heaps/glibc/chunks.c cli/heaps/glibc/chunks.h \
	cli/heaps/glibc/encoding.c \
	cli/heaps/glibc/last_call.c \
	cli/heaps/glibc/layout.h \
	cli/heaps/glibc/lists.h \
	cli/heaps/glibc/marks.h \
	cli/heaps/glibc/read.c \
	cli/heaps/glibc/recover.c \
	cli/heaps/glibc/runs.c \
	cli/heaps/glibc/scan.c \
	cli/heaps/glibc/state.h \
	cli/heaps/glibc/suspicions.c \
	cli/heaps/glibc/tcache.c \
	cli/heaps/glibc/threads.c \
	cli/heaps/glibc/walk.c cli/heaps/glibc/walk.h \
	cli/heaps/heap.c cli/heaps/heap.h \
	cli/heaps/libc.c cli/heaps/libc.h \
	cli/heaps/mcheck/book.c \
	cli/heaps/mcheck/locate.c \
	cli/heaps/mcheck/read.c \
	cli/heaps/mcheck/stacks.c \
	cli/heaps/mcheck/state.h \
	cli/heaps/read.c \
	cli/heaps/reader.c cli/heaps/reader.h \
	cli/heaps/resolve.c cli/heaps/resolve.h

include cli/heaps/jemalloc/local.mk
include cli/heaps/musl/local.mk
include cli/heaps/slabs/local.mk
include cli/heaps/tcmalloc/local.mk
