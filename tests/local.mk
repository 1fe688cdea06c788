# Every test speaks TAP: a CMocka program (one group each), or a bash script on tests/support/tap.sh.
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER)
TEST_SECONDS = 300
LOG_COMPILER = timeout -k 5 $(TEST_SECONDS)
SH_LOG_COMPILER = $(LOG_COMPILER) bash
AM_TESTS_ENVIRONMENT = export CMOCKA_MESSAGE_OUTPUT=TAP DEBUGINFOD_URLS= \
	SOURCE_DIR='$(abs_top_srcdir)' BUILD_DIR='$(abs_top_builddir)' CC='$(CC)' CXX='$(CXX)';

TEST_CFLAGS = -std=gnu11 -Wall -Wextra -Wno-unused-parameter -pthread $(CMOCKA_CFLAGS)

if WITH_TESTS
include tests/support/local.mk
include tests/unit/local.mk
include tests/misuse/local.mk
include tests/structure/local.mk
include tests/leaks/local.mk
include tests/correct/local.mk
include tests/compat/local.mk
include tests/package/local.mk
include tests/bench/local.mk
include fuzz/local.mk
if WITH_CLI
include tests/cli/local.mk
include tests/cores/local.mk
include tests/deep/local.mk
include tests/triage/local.mk
include tests/faults/local.mk
include tests/calls/local.mk
include tests/sandbox/local.mk
include tests/allocators/local.mk
include tests/suppressions/local.mk
include tests/loading/local.mk
include tests/run/local.mk
endif
else
check-local:
	@echo 'The tests need cmocka (libcmocka-dev on Debian): install it, and configure again.' >&2; exit 1
endif
