# Questions about a heap: top, leaks, why, diff and html.
cli_libcli_a_SOURCES += \
	cli/analysis/call_tree.c cli/analysis/call_tree.h \
	cli/analysis/chains.c cli/analysis/chains.h \
	cli/analysis/contents.c cli/analysis/contents.h \
	cli/analysis/dominators.c cli/analysis/dominators.h \
	cli/analysis/graph.c cli/analysis/graph.h \
	cli/analysis/groups.c cli/analysis/groups.h \
	cli/analysis/heap_map.c cli/analysis/heap_map.h \
	cli/analysis/holders.c cli/analysis/holders.h \
	cli/analysis/leaks.c cli/analysis/leaks.h \
	cli/analysis/overview.c cli/analysis/overview.h \
	cli/analysis/reachability.c cli/analysis/reachability.h \
	cli/analysis/retained.c cli/analysis/retained.h \
	cli/analysis/root_place.c cli/analysis/root_place.h \
	cli/analysis/roots.c cli/analysis/roots.h \
	cli/analysis/rows.c cli/analysis/rows.h \
	cli/analysis/sites.c cli/analysis/sites.h \
	cli/analysis/survey.c cli/analysis/survey.h \
	cli/analysis/types.c cli/analysis/types.h \
	cli/analysis/wrappers.c cli/analysis/wrappers.h \
	cli/base/array.c cli/base/array.h \
	cli/cmd/question.c cli/cmd/question.h \
	cli/output/advice.c cli/output/advice.h \
	cli/output/diff_report.c cli/output/diff_report.h \
	cli/output/folded.c cli/output/folded.h \
	cli/output/heap_page.c cli/output/heap_page.h \
	cli/output/leaks_report.c cli/output/leaks_report.h \
	cli/output/page.h \
	cli/output/page/charts.c \
	cli/output/page/markup.c cli/output/page/markup.h \
	cli/output/page/page.c \
	cli/output/pprof.c cli/output/pprof.h \
	cli/output/rows_report.c cli/output/rows_report.h \
	cli/output/top_report.c cli/output/top_report.h \
	cli/output/why_report.c cli/output/why_report.h
bin_heapward_SOURCES += cli/cmd/diff.c cli/cmd/html.c cli/cmd/leaks.c cli/cmd/top.c cli/cmd/why.c

# The assembler includes these, so the compiler's own list of dependencies lacks them.
PAGE_PARTS = cli/output/page/page.css cli/output/page/page.html cli/output/page/page.js
cli/output/page/libcli_a-page.$(OBJEXT): $(PAGE_PARTS)
EXTRA_DIST += $(PAGE_PARTS)

dist_man_MANS += man/heapward-diff.1 man/heapward-html.1 man/heapward-leaks.1 \
	man/heapward-top.1 man/heapward-why.1
dist_doc_DATA += docs/heap-page.png docs/post-mortem.md
