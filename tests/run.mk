# Tests of what cli/run.mk builds.
check_PROGRAMS += tests/unit/run_parsers
tests_unit_run_parsers_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_run_parsers_CFLAGS = $(TEST_CFLAGS)
tests_unit_run_parsers_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)

RUN_TEST_FILES = \
	tests/cli/commands.sh \
	tests/cli/run_again.sh \
	tests/cli/run_reports.sh \
	tests/cli/run_suites.sh \
	tests/cli/run_wrapper.sh \
	tests/cli/symbolize.sh

TESTS += tests/unit/run_parsers $(RUN_TEST_FILES)
EXTRA_DIST += $(RUN_TEST_FILES) \
	tests/bench/short-processes \
	tests/run/inlined.cc tests/run/own_allocator.c tests/run/subject.c \
	tests/run/support.sh tests/run/version-1.supp
