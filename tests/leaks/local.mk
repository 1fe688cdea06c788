# Tests of libmcheck's leak check.
check_PROGRAMS += tests/leaks/scenes
tests_leaks_scenes_CFLAGS = $(TEST_CFLAGS) -fno-builtin -fno-inline -fno-optimize-sibling-calls
TESTS += tests/leaks/at_exit.sh
EXTRA_DIST += tests/leaks/at_exit.sh
