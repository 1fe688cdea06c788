# Traces: recording, reading, profiles and replays.
bin_heapward_SOURCES += cli/cmd/profile.c cli/cmd/replay.c cli/cmd/trace.c
cli_libcli_a_SOURCES += \
	cli/analysis/profile.c cli/analysis/profile.h cli/analysis/profile_rows.c cli/analysis/profile_site.h \
	cli/cmd/trace_flags.c cli/cmd/trace_flags.h \
	cli/output/mtrace_text.c cli/output/mtrace_text.h \
	cli/output/profile.c cli/output/profile.h \
	cli/output/profile_json.c cli/output/profile_page.c cli/output/profile_text.c \
	cli/output/replay_report.c cli/output/replay_report.h \
	cli/run/replay.c cli/run/replay.h \
	cli/trace/chunks.c cli/trace/chunks.h \
	cli/trace/collector.c cli/trace/collector.h \
	cli/trace/definitions.c cli/trace/definitions.h \
	cli/trace/events.c cli/trace/events.h \
	cli/trace/live_blocks.c cli/trace/live_blocks.h \
	cli/trace/packer.c cli/trace/packer.h \
	cli/trace/plan.c cli/trace/plan.h cli/trace/plan_format.h \
	cli/trace/record.h \
	cli/trace/text_source.c cli/trace/text_source.h \
	cli/trace/trace.c cli/trace/trace.h

# A program of its own, so that the allocator under test serves nothing but the trace's calls.
preload_PROGRAMS += lib/heapward/replayer
lib_heapward_replayer_SOURCES = cli/trace/replayer.c
lib_heapward_replayer_CFLAGS = $(AM_CFLAGS) -pthread -fno-builtin
lib_heapward_replayer_LDADD = -ldl

dist_man_MANS += \
	man/heapward-profile.1 man/heapward-replay.1 man/heapward-trace.1 man/heapward-trace.5 man/libmtrace.7
dist_doc_DATA += docs/tracing.md
