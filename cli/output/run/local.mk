cli_libcli_a_SOURCES += \
	cli/output/run/annotation.c \
	cli/output/run/baseline.c \
	cli/output/run/crash_text.c \
	cli/output/run/formats.h \
	cli/output/run/github.c \
	cli/output/run/json_report.c \
	cli/output/run/junit.c \
	cli/output/run/log_text.c cli/output/run/log_text.h \
	cli/output/run/reports.c cli/output/run/reports.h \
	cli/output/run/sarif.c \
	cli/output/run/text.c
