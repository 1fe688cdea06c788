# Tests of the commands that read cores and live processes.
core_tests = \
	tests/cores/analysis.sh \
	tests/cores/crashes.sh \
	tests/cores/glibc.sh \
	tests/cores/glibc-builds.sh \
	tests/cores/libmcheck.sh \
	tests/cores/mappings.sh \
	tests/cores/odd-heaps.sh \
	tests/cores/page.sh \
	tests/cores/snapshot.sh \
	tests/cores/sources.sh \
	tests/cores/trials.sh
TESTS += $(core_tests)
EXTRA_DIST += $(core_tests) tests/samples/heap-1.core.xz tests/samples/heap-2.core.xz \
	$(addprefix tests/cores/, check-glibc-cores crash_scenes.c fold-pprof known_heap.c make-glibc-cores make-sample-core \
		page-driver.js sample_heap.c subject.sh)

# Programs whose heaps are read.
check_PROGRAMS += tests/cores/busy_heap tests/cores/heap_scenes tests/cores/odd_heap tests/cores/pools \
	tests/cores/subject
tests_cores_odd_heap_CFLAGS = $(TEST_CFLAGS) -fno-builtin
tests_cores_pools_CFLAGS = $(TEST_CFLAGS) -fno-builtin
tests_cores_busy_heap_CFLAGS = $(TEST_CFLAGS) -fno-builtin
tests_cores_heap_scenes_CFLAGS = $(TEST_CFLAGS) -fno-builtin -fno-optimize-sibling-calls -fno-inline -U_FORTIFY_SOURCE
tests_cores_subject_CFLAGS = $(TEST_CFLAGS) -g -fno-builtin

# Unoptimised, so that every block is made, and by the function that the source says.
check_PROGRAMS += tests/cores/references
tests_cores_references_SOURCES = tests/cores/references.cc
tests_cores_references_CXXFLAGS = -std=c++17 -Wall -Wextra -pthread
tests_cores_references_LDFLAGS = -Wl,--build-id
tests/cores/references-references.$(OBJEXT): override CXXFLAGS += -g -O0

# Programs that damage a core.
check_PROGRAMS += tests/cores/damage tests/cores/damage_core
tests_cores_damage_CFLAGS = $(TEST_CFLAGS)
tests_cores_damage_core_CPPFLAGS = $(CLI_CPPFLAGS)
tests_cores_damage_core_CFLAGS = $(TEST_CFLAGS)
tests_cores_damage_core_LDADD = $(CLI_LDADD)

# The decoder behind the explanation of a crash.
check_PROGRAMS += tests/cores/instructions
TESTS += tests/cores/instructions
tests_cores_instructions_CFLAGS = $(TEST_CFLAGS)
tests_cores_instructions_LDADD = libmcheck/libformat.a $(CMOCKA_LIBS)
