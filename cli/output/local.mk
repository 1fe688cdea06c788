cli_libcli_a_SOURCES += \
	cli/output/advice.c cli/output/advice.h \
	cli/output/block_list.c cli/output/block_list.h \
	cli/output/diff_report.c cli/output/diff_report.h \
	cli/output/dump.h \
	cli/output/dump_json.c \
	cli/output/dump_text.c \
	cli/output/explain.c cli/output/explain.h \
	cli/output/explain_json.c \
	cli/output/explain_text.c \
	cli/output/finding_text.c cli/output/finding_text.h \
	cli/output/folded.c cli/output/folded.h \
	cli/output/heap_page.c cli/output/heap_page.h \
	cli/output/heap_report.c cli/output/heap_report.h \
	cli/output/json.c cli/output/json.h \
	cli/output/leaks_report.c cli/output/leaks_report.h \
	cli/output/log_text.c cli/output/log_text.h \
	cli/output/mtrace_text.c cli/output/mtrace_text.h \
	cli/output/page.h \
	cli/output/page/charts.c \
	cli/output/page/markup.c cli/output/page/markup.h \
	cli/output/page/page.c \
	cli/output/pprof.c cli/output/pprof.h \
	cli/output/profile.c cli/output/profile.h \
	cli/output/profile_json.c \
	cli/output/profile_page.c \
	cli/output/profile_text.c \
	cli/output/replay_report.c cli/output/replay_report.h \
	cli/output/rows_report.c cli/output/rows_report.h \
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
	cli/output/top_report.c cli/output/top_report.h \
	cli/output/verdict.c cli/output/verdict.h \
	cli/output/why_report.c cli/output/why_report.h

# The assembler includes these, so the compiler's own list of dependencies lacks them.
PAGE_PARTS = cli/output/page/page.css cli/output/page/page.html cli/output/page/page.js
cli/output/page/libcli_a-page.$(OBJEXT): $(PAGE_PARTS)
EXTRA_DIST += $(PAGE_PARTS)
