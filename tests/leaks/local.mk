# Tests of the leak check, at exit and from outside.
LEAK_TEST_CFLAGS = $(TEST_CFLAGS) -fno-builtin -fno-inline -fno-optimize-sibling-calls
check_PROGRAMS += tests/leaks/scenes tests/leaks/shapes tests/leaks/untraceable
tests_leaks_scenes_CFLAGS = $(LEAK_TEST_CFLAGS)
tests_leaks_shapes_CFLAGS = $(LEAK_TEST_CFLAGS)
tests_leaks_untraceable_CFLAGS = $(LEAK_TEST_CFLAGS)
check_PROGRAMS += tests/leaks/stacks
tests_leaks_stacks_SOURCES = tests/leaks/stacks.c libmcheck/format/roots.c
tests_leaks_stacks_CFLAGS = $(TEST_CFLAGS)
tests_leaks_stacks_LDADD = $(CMOCKA_LIBS)
TESTS += tests/leaks/stacks tests/leaks/at_exit.sh tests/leaks/shapes.sh tests/leaks/untraceable.sh
EXTRA_DIST += tests/leaks/sandbox.h tests/leaks/at_exit.sh tests/leaks/shapes.sh tests/leaks/untraceable.sh
