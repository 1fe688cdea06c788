# Tests of what cli/target.mk builds.
EXTRA_DIST += tests/support/cores.sh tests/cores/known_heap.c tests/cores/make-glibc-cores

check_PROGRAMS += tests/support/catch_core
tests_support_catch_core_CPPFLAGS = $(CLI_CPPFLAGS)
tests_support_catch_core_LDADD = $(CLI_LDADD)
