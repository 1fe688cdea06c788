# Tests of what cli/target.mk builds.
