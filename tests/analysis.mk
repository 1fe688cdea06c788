# Tests of what cli/analysis.mk builds.
check_PROGRAMS += tests/unit/reachability
TESTS += tests/unit/reachability
tests_unit_reachability_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_reachability_CFLAGS = $(TEST_CFLAGS) -O2
tests_unit_reachability_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)
