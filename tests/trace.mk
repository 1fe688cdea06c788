# Tests of what cli/trace.mk builds.
