# Tests of the commands that start programs, and of those that read logs and traces.
cli_tests = \
	tests/cli/commands.sh \
	tests/cli/explain.sh \
	tests/cli/limits.sh \
	tests/cli/live_trace.sh \
	tests/cli/outputs.sh \
	tests/cli/profile.sh \
	tests/cli/run_again.sh \
	tests/cli/run_reports.sh \
	tests/cli/run_suites.sh \
	tests/cli/run_wrapper.sh \
	tests/cli/running_out.sh \
	tests/cli/symbolize.sh \
	tests/cli/trace.sh
TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests)

# What they run and read.
EXTRA_DIST += $(addprefix tests/run/, inlined.cc own_allocator.c subject.c support.sh version-1.supp) \
	tests/trace/version1.trace
check_PROGRAMS += tests/trace/known tests/trace/objects tests/trace/paced
tests_trace_paced_CFLAGS = $(TEST_CFLAGS) -g -fno-builtin
tests_trace_known_CFLAGS = $(TEST_CFLAGS) -g -fno-builtin
tests_trace_known_LDADD = -ldl
tests_trace_objects_SOURCES = tests/trace/objects.cc
tests_trace_objects_CXXFLAGS = -std=c++17 -g
