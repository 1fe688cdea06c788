cli_libcli_a_SOURCES += \
	cli/heaps/slabs/ledger.c cli/heaps/slabs/ledger.h \
	cli/heaps/slabs/page_map.c cli/heaps/slabs/page_map.h \
	cli/heaps/slabs/records.c cli/heaps/slabs/records.h \
	cli/heaps/slabs/slabs.c cli/heaps/slabs/slabs.h \
	cli/heaps/slabs/threads.c cli/heaps/slabs/threads.h
