# Tests of what cli/target.mk builds.
check_PROGRAMS += tests/support/catch_core tests/cores/subject tests/cores/damage tests/unit/target
tests_support_catch_core_CPPFLAGS = $(CLI_CPPFLAGS)
tests_support_catch_core_LDADD = $(CLI_LDADD)
tests_cores_subject_CFLAGS = $(TEST_CFLAGS) -g -fno-builtin
tests_cores_damage_CFLAGS = $(TEST_CFLAGS)
tests_unit_target_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_target_CFLAGS = $(TEST_CFLAGS)
tests_unit_target_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)

target_test_scripts = \
	tests/cli/explain.sh \
	tests/cores/glibc-builds.sh \
	tests/cores/snapshot.sh \
	tests/cores/sources.sh \
	tests/cores/trials.sh
TESTS += tests/unit/target $(target_test_scripts)
EXTRA_DIST += $(target_test_scripts) \
	tests/bench/damaged-cores tests/bench/healthy-heaps \
	tests/cores/known_heap.c tests/cores/make-glibc-cores tests/cores/subject.sh \
	tests/support/cores.sh
