# Tests of libmcheck's heap, checks and reports.
check_PROGRAMS += tests/unit/trim tests/unit/geometry
TESTS += tests/unit/trim tests/unit/geometry
tests_unit_trim_CFLAGS = $(TEST_CFLAGS)
tests_unit_trim_LDADD = $(HEAP_DEBUG_LDADD) $(CMOCKA_LIBS)
tests_unit_geometry_CFLAGS = $(TEST_CFLAGS)
tests_unit_geometry_LDADD = $(HEAP_DEBUG_LDADD) $(CMOCKA_LIBS)

# Built so that the compiler neither removes their errors nor warns of them.
MISUSE_FLAGS = -w -fno-builtin -pthread
check_PROGRAMS += tests/misuse/errors tests/misuse/survivor tests/misuse/counting
tests_misuse_errors_SOURCES = tests/misuse/errors.cc
tests_misuse_errors_CXXFLAGS = -std=c++17 -fsized-deallocation $(MISUSE_FLAGS)
tests_misuse_survivor_CFLAGS = $(MISUSE_FLAGS)
tests_misuse_counting_CFLAGS = $(MISUSE_FLAGS)
tests/misuse/%.o: override CFLAGS += -O0 -g
tests/misuse/%.o: override CXXFLAGS += -O0 -g

ALLOCATOR_CHECKS = tests/misuse/containment.sh tests/misuse/contexts.sh tests/misuse/detection.sh \
	tests/misuse/reports.sh tests/structure/structure.sh
TESTS += $(ALLOCATOR_CHECKS)
EXTRA_DIST += $(ALLOCATOR_CHECKS) tests/misuse/contexts.c tests/structure/exports tests/structure/imports

tests/bench/contexts: tests/bench/contexts.c all
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) -O2 -o $@ $< lib/heapward/libmcheck.so -ldl \
		-Wl,-rpath,'$(abs_top_builddir)/lib/heapward'

CLEANFILES += tests/bench/contexts
EXTRA_DIST += tests/bench/contexts.c tests/bench/speed.py \
	$(addprefix tests/bench/workloads/, churn.c containers.cc documents.py group.jq hashes.pl index.sql tables.lua)
