# Tests of what cli/analysis.mk builds.
