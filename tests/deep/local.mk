# Tests of heapward run --deep.
deep_tests = tests/deep/bounds.sh tests/deep/suites.sh tests/deep/uninitialized.sh
TESTS += $(deep_tests)
EXTRA_DIST += $(deep_tests) tests/deep/scenes.c tests/deep/support.sh
