# CMocka programs.
unit_tests = tests/unit/geometry tests/unit/stacks tests/unit/stacks_old_glibc tests/unit/trim
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

tests_unit_geometry_CFLAGS = $(TEST_CFLAGS)
tests_unit_geometry_LDADD = $(HEAP_DEBUG_LDADD) $(CMOCKA_LIBS)
tests_unit_trim_CFLAGS = $(TEST_CFLAGS)
tests_unit_trim_LDADD = $(HEAP_DEBUG_LDADD) $(CMOCKA_LIBS)

tests_unit_stacks_SOURCES = tests/unit/stacks.c
tests_unit_stacks_CFLAGS = $(TEST_CFLAGS) $(UNWIND_CFLAGS)
tests_unit_stacks_LDADD = libmcheck/librt.a $(RT_LIBS) $(CMOCKA_LIBS) -ldl

# The same, with the search for modules that glibc before 2.35 gets.
tests_unit_stacks_old_glibc_SOURCES = tests/unit/stacks.c libmcheck/rt/unwind/loader.c
tests_unit_stacks_old_glibc_CFLAGS = $(tests_unit_stacks_CFLAGS) -DLOADER_HAS_FIND_OBJECT=0
tests_unit_stacks_old_glibc_LDADD = $(tests_unit_stacks_LDADD)

# Both load these.
check_PROGRAMS += tests/stacks/small_frame.so tests/stacks/large_frame.so
tests_stacks_small_frame_so_SOURCES = tests/stacks/plugin.c
tests_stacks_small_frame_so_CFLAGS = $(TEST_CFLAGS) -fPIC
tests_stacks_small_frame_so_LDFLAGS = -shared -Wl,--build-id
tests_stacks_large_frame_so_SOURCES = tests/stacks/plugin.c
tests_stacks_large_frame_so_CFLAGS = $(TEST_CFLAGS) -fPIC -DFRAME_BYTES=2000
tests_stacks_large_frame_so_LDFLAGS = -shared -Wl,--build-id

if WITH_CLI
unit_tests += tests/unit/blocks tests/unit/reachability tests/unit/run_parsers tests/unit/target \
	tests/unit/trace_reader tests/unit/wrappers
tests_unit_blocks_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_blocks_CFLAGS = $(TEST_CFLAGS)
tests_unit_blocks_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)
tests_unit_reachability_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_reachability_CFLAGS = $(TEST_CFLAGS) -O2
tests_unit_reachability_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)
tests_unit_run_parsers_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_run_parsers_CFLAGS = $(TEST_CFLAGS)
tests_unit_run_parsers_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)
tests_unit_target_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_target_CFLAGS = $(TEST_CFLAGS)
tests_unit_target_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)
tests_unit_trace_reader_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_trace_reader_CFLAGS = $(TEST_CFLAGS)
tests_unit_trace_reader_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)
tests_unit_wrappers_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_wrappers_CFLAGS = $(TEST_CFLAGS)
tests_unit_wrappers_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)
endif
