# Tests of libmtrace, and the commands that make and read traces.
check_PROGRAMS += tests/unit/trace_reader
TESTS += tests/unit/trace_reader
tests_unit_trace_reader_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_trace_reader_CFLAGS = $(TEST_CFLAGS)
tests_unit_trace_reader_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/trace/known tests/trace/objects
tests_trace_known_CFLAGS = $(TEST_CFLAGS) -g -fno-builtin
tests_trace_known_LDADD = -ldl
tests_trace_objects_SOURCES = tests/trace/objects.cc
tests_trace_objects_CXXFLAGS = -std=c++17 -g

trace_script_tests = tests/cli/trace.sh tests/cli/profile.sh tests/correct/traced.sh
tests/correct/traced.log: $(CORRECT_BINARIES)
TESTS += $(trace_script_tests)
EXTRA_DIST += $(trace_script_tests) tests/support/traces.sh tests/trace/version1.trace tests/bench/tracing
