# The heap readers, and the commands that describe a heap.
cli_libcli_a_SOURCES += \
	cli/heaps/blocks.c cli/heaps/blocks.h \
	cli/heaps/heap.h
