# Tests of what cli/analysis.mk builds.
check_PROGRAMS += tests/unit/reachability
TESTS += tests/unit/reachability
tests_unit_reachability_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_reachability_CFLAGS = $(TEST_CFLAGS) -O2
tests_unit_reachability_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/unit/wrappers
TESTS += tests/unit/wrappers
tests_unit_wrappers_CPPFLAGS = $(CLI_CPPFLAGS)
tests_unit_wrappers_CFLAGS = $(TEST_CFLAGS)
tests_unit_wrappers_LDADD = $(CLI_LDADD) $(CMOCKA_LIBS)

# Unoptimised, so that every block is made, and by the function that the source says.
check_PROGRAMS += tests/cores/references
tests_cores_references_SOURCES = tests/cores/references.cc
tests_cores_references_CXXFLAGS = -std=c++17 -Wall -Wextra -pthread
tests_cores_references_LDFLAGS = -Wl,--build-id
tests/cores/references-references.$(OBJEXT): override CXXFLAGS += -g -O0

TESTS += tests/cores/analysis.sh tests/cores/page.sh
EXTRA_DIST += tests/cores/analysis.sh tests/cores/fold-pprof tests/cores/page.sh tests/cores/page-driver.js
