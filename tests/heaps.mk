# Tests of what cli/heaps.mk builds.
