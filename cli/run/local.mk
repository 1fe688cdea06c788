include cli/run/deep/local.mk
include cli/run/rules/local.mk

cli_libcli_a_SOURCES += \
	cli/run/census.c cli/run/census.h \
	cli/run/endings.c cli/run/endings.h \
	cli/run/fail_each.c cli/run/fail_each.h \
	cli/run/first_run.c cli/run/first_run.h \
	cli/run/hunt.c cli/run/hunt.h \
	cli/run/input.c cli/run/input.h \
	cli/run/ledger.c cli/run/ledger.h \
	cli/run/log.c cli/run/log.h \
	cli/run/mailbox.c cli/run/mailbox.h \
	cli/run/merge.c cli/run/merge.h \
	cli/run/process_table.c cli/run/process_table.h \
	cli/run/replay.c cli/run/replay.h \
	cli/run/result.c cli/run/result.h \
	cli/run/run.c cli/run/run.h \
	cli/run/runner.c cli/run/runner.h \
	cli/run/settings.h \
	cli/run/suppressions.c cli/run/suppressions.h \
	cli/run/trial.c cli/run/trial.h \
	cli/run/unchecked.c cli/run/unchecked.h
