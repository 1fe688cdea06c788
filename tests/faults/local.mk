# Tests of crashes that the heap explains, and of what a report leads and ends with.
fault_tests = tests/faults/explained.sh tests/faults/own_line.sh
TESTS += $(fault_tests)
EXTRA_DIST += $(fault_tests) tests/faults/scenes.c tests/faults/support.sh
