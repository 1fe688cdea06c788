# Tests of what cli/heaps.mk builds.
check_PROGRAMS += tests/unit/blocks
TESTS += tests/unit/blocks
tests_unit_blocks_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_blocks_CFLAGS = $(TEST_CFLAGS)
tests_unit_blocks_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/cores/busy_heap tests/cores/damage_core tests/cores/heap_scenes
tests_cores_busy_heap_CFLAGS = $(TEST_CFLAGS) -fno-builtin
tests_cores_heap_scenes_CFLAGS = $(TEST_CFLAGS) -fno-builtin -fno-optimize-sibling-calls -fno-inline -U_FORTIFY_SOURCE
tests_cores_damage_core_CPPFLAGS = $(CLI_CPPFLAGS)
tests_cores_damage_core_CFLAGS = $(TEST_CFLAGS)
tests_cores_damage_core_LDADD = $(CLI_LDADD)

TESTS += tests/cores/glibc.sh tests/cores/libmcheck.sh
EXTRA_DIST += tests/cores/libmcheck.sh tests/cores/make-sample-core tests/cores/sample_heap.c tests/samples/heap-1.core.xz
EXTRA_DIST += tests/cores/glibc.sh tests/cores/check-glibc-cores tests/bench/busy-snapshots
