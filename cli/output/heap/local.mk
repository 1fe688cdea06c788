cli_libcli_a_SOURCES += \
	cli/output/heap/advice.c cli/output/heap/advice.h \
	cli/output/heap/block_list.c cli/output/heap/block_list.h \
	cli/output/heap/crash_report.c cli/output/heap/crash_report.h \
	cli/output/heap/diff_report.c cli/output/heap/diff_report.h \
	cli/output/heap/dump.h \
	cli/output/heap/dump_json.c \
	cli/output/heap/dump_text.c \
	cli/output/heap/explain.c cli/output/heap/explain.h \
	cli/output/heap/explain_json.c \
	cli/output/heap/explain_text.c \
	cli/output/heap/heap_page.c cli/output/heap/heap_page.h \
	cli/output/heap/heap_report.c cli/output/heap/heap_report.h \
	cli/output/heap/leaks_report.c cli/output/heap/leaks_report.h \
	cli/output/heap/mappings_report.c cli/output/heap/mappings_report.h \
	cli/output/heap/rows_report.c cli/output/heap/rows_report.h \
	cli/output/heap/top_report.c cli/output/heap/top_report.h \
	cli/output/heap/verdict.c cli/output/heap/verdict.h \
	cli/output/heap/why_report.c cli/output/heap/why_report.h
