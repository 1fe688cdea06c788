# Tests of the verdict of `heapward run`: how processes end, and what reaches the reports.
verdict_tests = tests/run/crashes.sh tests/run/last_checks.sh tests/run/namespaces.sh tests/run/outputs.sh
TESTS += $(verdict_tests)
EXTRA_DIST += $(verdict_tests) tests/run/death_tests.cc tests/run/endings.c tests/run/signal_state.c
