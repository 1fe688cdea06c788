cli_libcli_a_SOURCES += \
	cli/output/triage/bug_text.c cli/output/triage/bug_text.h \
	cli/output/triage/triage_json.c \
	cli/output/triage/triage_page.c \
	cli/output/triage/triage_report.h \
	cli/output/triage/triage_text.c
