cli_libcli_a_SOURCES += \
	cli/output/capture.c cli/output/capture.h \
	cli/output/finding_text.c cli/output/finding_text.h \
	cli/output/json.c cli/output/json.h \
	cli/output/stack_text.c cli/output/stack_text.h \
	cli/output/terminal.c cli/output/terminal.h

include cli/output/heap/local.mk
include cli/output/page/local.mk
include cli/output/run/local.mk
include cli/output/trace/local.mk
include cli/output/triage/local.mk
