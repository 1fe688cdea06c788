# The manual's list of system calls, under a real filter.
if WITH_CLI
TESTS += tests/sandbox/manual.sh
endif
EXTRA_DIST += tests/sandbox/manual.sh
tests/sandbox/manual.log: tests/compat/sandbox
