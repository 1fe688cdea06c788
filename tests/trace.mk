# Tests of stacks, libmtrace, and the commands that make and read traces.
check_PROGRAMS += tests/unit/stacks tests/unit/stacks_old_glibc
TESTS += tests/unit/stacks tests/unit/stacks_old_glibc
tests_unit_stacks_SOURCES = tests/unit/stacks.c
tests_unit_stacks_CFLAGS = $(TEST_CFLAGS) $(UNWIND_CFLAGS)
tests_unit_stacks_LDADD = libmcheck/librt.a $(RT_LIBS) $(CMOCKA_LIBS) -ldl

# The same, with the search for modules that glibc before 2.35 gets.
tests_unit_stacks_old_glibc_SOURCES = tests/unit/stacks.c libmcheck/rt/loader.c
tests_unit_stacks_old_glibc_CFLAGS = $(tests_unit_stacks_CFLAGS) -DLOADER_HAS_FIND_OBJECT=0
tests_unit_stacks_old_glibc_LDADD = $(tests_unit_stacks_LDADD)

check_PROGRAMS += tests/stacks/small_frame.so tests/stacks/large_frame.so
tests_stacks_small_frame_so_SOURCES = tests/stacks/plugin.c
tests_stacks_small_frame_so_CFLAGS = $(TEST_CFLAGS) -fPIC
tests_stacks_small_frame_so_LDFLAGS = -shared -Wl,--build-id
tests_stacks_large_frame_so_SOURCES = tests/stacks/plugin.c
tests_stacks_large_frame_so_CFLAGS = $(TEST_CFLAGS) -fPIC -DFRAME_BYTES=2000
tests_stacks_large_frame_so_LDFLAGS = -shared -Wl,--build-id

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
