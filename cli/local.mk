# Everything but main() is in libcli.a, which the unit tests and the fuzzers link too.
noinst_LIBRARIES += cli/libcli.a
cli_libcli_a_CPPFLAGS = $(CLI_CPPFLAGS)
cli_libcli_a_SOURCES = \
	cli/base/error.c cli/base/error.h \
	cli/cmd/command.c cli/cmd/command.h

# As system headers, so that our warnings are not applied to them.
CLI_CPPFLAGS = $(AM_CPPFLAGS) $(CLI_CFLAGS:-I%=-isystem %)
CLI_LDADD = cli/libcli.a libmcheck/libformat.a libmcheck/librt.a $(CLI_LIBS) -liberty -lm

bin_PROGRAMS += bin/heapward
bin_heapward_CPPFLAGS = $(CLI_CPPFLAGS)
bin_heapward_SOURCES = cli/cmd/main.c
bin_heapward_LDADD = $(CLI_LDADD)

include cli/run.mk
include cli/target.mk
include cli/heaps.mk
include cli/analysis.mk
include cli/trace.mk
