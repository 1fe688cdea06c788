cli_libcli_a_SOURCES += \
	cli/trace/chunks.c cli/trace/chunks.h \
	cli/trace/collector.c cli/trace/collector.h \
	cli/trace/definitions.c cli/trace/definitions.h \
	cli/trace/event.h \
	cli/trace/events.c cli/trace/events.h \
	cli/trace/images.c cli/trace/images.h \
	cli/trace/lanes.c cli/trace/lanes.h \
	cli/trace/live_blocks.c cli/trace/live_blocks.h \
	cli/trace/packer.c cli/trace/packer.h \
	cli/trace/piece.c cli/trace/piece.h \
	cli/trace/plan.c cli/trace/plan.h \
	cli/trace/plan_format.h \
	cli/trace/raw_file.c cli/trace/raw_file.h \
	cli/trace/record.h \
	cli/trace/text_source.c cli/trace/text_source.h \
	cli/trace/trace.c cli/trace/trace.h \
	cli/trace/window.c cli/trace/window.h

# A program of its own, so that the allocator under test serves nothing but the trace's calls.
preload_PROGRAMS += lib/heapward/replayer
lib_heapward_replayer_SOURCES = cli/trace/replayer.c
lib_heapward_replayer_CFLAGS = $(AM_CFLAGS) -pthread -fno-builtin
lib_heapward_replayer_LDADD = -ldl
