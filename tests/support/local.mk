# What tests in several folders share.
EXTRA_DIST += $(addprefix tests/support/, cores.sh emulate.c emulated-skips self_test.sh tap.sh traces.sh)
TESTS += tests/support/self_test.sh

if WITH_CLI
check_PROGRAMS += tests/support/catch_core
tests_support_catch_core_CPPFLAGS = $(CLI_CPPFLAGS)
tests_support_catch_core_LDADD = $(CLI_LDADD)
endif
