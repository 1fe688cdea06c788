# Programs that misuse the heap, built so that the compiler neither removes their errors nor warns of them.
MISUSE_FLAGS = -w -fno-builtin -pthread
check_PROGRAMS += tests/misuse/errors tests/misuse/survivor tests/misuse/counting
tests_misuse_errors_SOURCES = tests/misuse/errors.cc
tests_misuse_errors_CXXFLAGS = -std=c++17 -fsized-deallocation $(MISUSE_FLAGS)
tests_misuse_survivor_CFLAGS = $(MISUSE_FLAGS)
tests_misuse_counting_CFLAGS = $(MISUSE_FLAGS)
tests/misuse/%.o: override CFLAGS += -O0 -g
tests/misuse/%.o: override CXXFLAGS += -O0 -g

misuse_tests = tests/misuse/containment.sh tests/misuse/contexts.sh tests/misuse/detection.sh tests/misuse/reports.sh
TESTS += $(misuse_tests)
EXTRA_DIST += $(misuse_tests) tests/misuse/contexts.c

MISUSE_EDGES = $(addprefix tests/misuse/, big_blocks going_on guarded interrupted learner)
$(MISUSE_EDGES): %: %.c tests/correct/check.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(CORRECT_FLAGS) $(CORRECT_LINK)
TESTS += tests/misuse/edges.sh tests/misuse/guards.sh
CLEANFILES += $(MISUSE_EDGES)
EXTRA_DIST += tests/misuse/edges.sh tests/misuse/guards.sh $(MISUSE_EDGES:=.c)
tests/misuse/edges.log tests/misuse/guards.log: $(MISUSE_EDGES)
