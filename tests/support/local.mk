# What tests in several folders share.
EXTRA_DIST += $(addprefix tests/support/, cores.sh emulate.c emulated-skips tap.sh traces.sh)

if WITH_CLI
check_PROGRAMS += tests/support/catch_core
tests_support_catch_core_CPPFLAGS = $(CLI_CPPFLAGS)
tests_support_catch_core_LDADD = $(CLI_LDADD)
endif
