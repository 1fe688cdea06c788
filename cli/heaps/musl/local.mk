cli_libcli_a_SOURCES += \
	cli/heaps/musl/groups.c \
	cli/heaps/musl/layout.h \
	cli/heaps/musl/musl.h \
	cli/heaps/musl/read.c \
	cli/heaps/musl/refusal.c \
	cli/heaps/musl/slot.c cli/heaps/musl/slot.h \
	cli/heaps/musl/state.h \
	cli/heaps/musl/walk.c
