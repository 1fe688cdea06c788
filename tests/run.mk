# Tests of what cli/run.mk builds.
