# Every test speaks TAP: a CMocka program (one group each), or a bash script on tests/support/tap.sh.
TEST_EXTENSIONS = .sh
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
SH_LOG_DRIVER = $(LOG_DRIVER)
LOG_COMPILER = timeout -k 5 300
SH_LOG_COMPILER = timeout -k 5 300 bash
AM_TESTS_ENVIRONMENT = export CMOCKA_MESSAGE_OUTPUT=TAP DEBUGINFOD_URLS= \
	SOURCE_DIR='$(abs_top_srcdir)' BUILD_DIR='$(abs_top_builddir)' CC='$(CC)' CXX='$(CXX)';

TEST_CFLAGS = -std=gnu11 -Wall -Wextra -Wno-unused-parameter -pthread $(CMOCKA_CFLAGS)
EXTRA_DIST += tests/support/tap.sh

if WITH_TESTS
include tests/stacks.mk
include tests/allocator.mk
include tests/leaks.mk
include tests/correct.mk
include tests/package.mk
include fuzz/local.mk
if WITH_CLI
include tests/run.mk
include tests/target.mk
include tests/heaps.mk
include tests/analysis.mk
include tests/trace.mk
endif
else
check-local:
	@echo 'The tests need cmocka (libcmocka-dev on Debian): install it, and configure again.' >&2; exit 1
endif
