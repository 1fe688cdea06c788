cli_libcli_a_SOURCES += \
	cli/triage/bug.c cli/triage/bug.h \
	cli/triage/copies.c cli/triage/copies.h \
	cli/triage/from_core.c cli/triage/from_core.h \
	cli/triage/from_json.c cli/triage/from_json.h \
	cli/triage/from_log.c cli/triage/from_log.h \
	cli/triage/input.c cli/triage/input.h \
	cli/triage/tally.c cli/triage/tally.h \
	cli/triage/text_report.c cli/triage/text_report.h \
	cli/triage/triage.c cli/triage/triage.h \
	cli/triage/views.c cli/triage/views.h
