# run and symbolize, with the model of frames and findings.
bin_heapward_SOURCES += cli/cmd/run.c cli/cmd/symbolize.c

cli_libcli_a_SOURCES += \
	cli/base/child.c cli/base/child.h \
	cli/base/encoding.c cli/base/encoding.h \
	cli/base/path.c cli/base/path.h \
	cli/base/preload.c cli/base/preload.h \
	cli/base/printable.c cli/base/printable.h \
	cli/base/repository.c cli/base/repository.h \
	cli/base/shell.c cli/base/shell.h \
	cli/base/spelling.c cli/base/spelling.h \
	cli/base/units.c cli/base/units.h \
	cli/model/finding.c cli/model/finding.h \
	cli/model/frame.c cli/model/frame.h \
	cli/model/source.c cli/model/source.h \
	cli/output/finding_text.c cli/output/finding_text.h \
	cli/output/json.c cli/output/json.h \
	cli/output/log_text.c cli/output/log_text.h \
	cli/output/run_annotation.c \
	cli/output/run_formats.h \
	cli/output/run_github.c \
	cli/output/run_json.c \
	cli/output/run_junit.c \
	cli/output/run_reports.c cli/output/run_reports.h \
	cli/output/run_sarif.c \
	cli/output/run_suppressions.c \
	cli/output/run_text.c \
	cli/output/stack_text.c cli/output/stack_text.h \
	cli/output/terminal.c cli/output/terminal.h \
	cli/run/census.c cli/run/census.h \
	cli/run/fail_each.c cli/run/fail_each.h \
	cli/run/first_run.c cli/run/first_run.h \
	cli/run/hunt.c cli/run/hunt.h \
	cli/run/input.c cli/run/input.h \
	cli/run/ledger.c cli/run/ledger.h \
	cli/run/log.c cli/run/log.h \
	cli/run/mailbox.c cli/run/mailbox.h \
	cli/run/merge.c cli/run/merge.h \
	cli/run/run.c cli/run/run.h \
	cli/run/runner.c cli/run/runner.h \
	cli/run/suppressions.c cli/run/suppressions.h \
	cli/run/trial.c cli/run/trial.h \
	cli/run/unchecked.c cli/run/unchecked.h \
	cli/target/symbols.c cli/target/symbols.h \
	cli/target/symbols_module.c cli/target/symbols_module.h

dist_man_MANS += man/heapward.1 man/heapward-run.1 man/heapward-symbolize.1 man/heapward-suppressions.5
dist_doc_DATA += docs/ci.md

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/heapward
