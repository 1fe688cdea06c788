cli_libcli_a_SOURCES += \
	cli/heaps/jemalloc/caches.c \
	cli/heaps/jemalloc/extents.c \
	cli/heaps/jemalloc/jemalloc.h \
	cli/heaps/jemalloc/layout.h \
	cli/heaps/jemalloc/locate.c \
	cli/heaps/jemalloc/read.c \
	cli/heaps/jemalloc/state.h
