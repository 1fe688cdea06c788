# Tests of what cli/target.mk builds.
EXTRA_DIST += tests/support/cores.sh tests/cores/known_heap.c tests/cores/make-glibc-cores
