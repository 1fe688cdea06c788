cli_libcli_a_SOURCES += \
	cli/heaps/tcmalloc/layout.h \
	cli/heaps/tcmalloc/lists.c \
	cli/heaps/tcmalloc/locate.c \
	cli/heaps/tcmalloc/own_memory.c \
	cli/heaps/tcmalloc/read.c \
	cli/heaps/tcmalloc/spans.c \
	cli/heaps/tcmalloc/state.h \
	cli/heaps/tcmalloc/tcmalloc.h
