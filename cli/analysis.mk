# Questions about a heap: top, leaks, why, diff and html.
libmcheck_libformat_a_SOURCES += libmcheck/format/mark.c libmcheck/format/mark.h

cli_libcli_a_SOURCES += \
	cli/analysis/call_tree.c cli/analysis/call_tree.h \
	cli/analysis/dominators.c cli/analysis/dominators.h \
	cli/analysis/graph.c cli/analysis/graph.h \
	cli/output/folded.h cli/output/page.h cli/output/pprof.h
