# Tests of the stacks that both libraries capture.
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
