# The heap readers, and the commands that describe a heap.
cli_libcli_a_SOURCES += \
	cli/heaps/blocks.c cli/heaps/blocks.h \
	cli/heaps/glibc/arenas.c \
	cli/heaps/glibc/caches.c \
	cli/heaps/glibc/chunks.c cli/heaps/glibc/chunks.h \
	cli/heaps/glibc/encoding.c \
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
	cli/heaps/reader.h \
	cli/analysis/block_filter.c cli/analysis/block_filter.h \
	cli/output/block_list.c cli/output/block_list.h \
	cli/output/dump.h cli/output/dump_json.c cli/output/dump_text.c \
	cli/output/heap_report.c cli/output/heap_report.h \
	cli/output/verdict.c cli/output/verdict.h

bin_heapward_SOURCES += cli/cmd/blocks.c cli/cmd/dump.c cli/cmd/inspect.c cli/cmd/inspect.h cli/cmd/verify.c
dist_man_MANS += man/heapward-blocks.1 man/heapward-dump.1 man/heapward-verify.1 man/libmcheck-heap.5
