# The heapward program.  All but the commands themselves is in libcli.a, which tests and fuzzers link too.
noinst_LIBRARIES += cli/libcli.a
cli_libcli_a_CPPFLAGS = $(CLI_CPPFLAGS)
cli_libcli_a_SOURCES =

# As system headers, so that our warnings are not applied to them.
CLI_CPPFLAGS = $(AM_CPPFLAGS) $(CLI_CFLAGS:-I%=-isystem %)
CLI_LDADD = cli/libcli.a libmcheck/libformat.a libmcheck/librt.a $(CLI_LIBS) -liberty -lm

bin_PROGRAMS += bin/heapward
bin_heapward_CPPFLAGS = $(CLI_CPPFLAGS)
bin_heapward_LDADD = $(CLI_LDADD)

include cli/cmd/local.mk
include cli/output/local.mk
include cli/triage/local.mk
include cli/run/local.mk
include cli/analysis/local.mk
include cli/trace/local.mk
include cli/heaps/local.mk
include cli/target/local.mk
include cli/model/local.mk
include cli/base/local.mk

dist_man_MANS += \
	man/heapward.1 man/heapward-blocks.1 man/heapward-diff.1 man/heapward-dump.1 man/heapward-explain.1 \
	man/heapward-html.1 man/heapward-leaks.1 man/heapward-profile.1 man/heapward-replay.1 man/heapward-run.1 \
	man/heapward-snapshot.1 man/heapward-symbolize.1 man/heapward-top.1 man/heapward-trace.1 \
	man/heapward-triage.1 man/heapward-verify.1 man/heapward-why.1 \
	man/heapward-suppressions.5 man/heapward-trace.5 man/libmcheck-heap.5 man/libmtrace.7
dist_doc_DATA += docs/ci.md docs/heap-page.png docs/post-mortem.md docs/tracing.md

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/heapward
