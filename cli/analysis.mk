# Questions about a heap: top, leaks, why, diff and html.
libmcheck_libformat_a_SOURCES += \
	libmcheck/format/mark.c libmcheck/format/mark.h

cli_libcli_a_SOURCES += \
	cli/analysis/call_tree.c cli/analysis/call_tree.h \
	cli/analysis/dominators.c cli/analysis/dominators.h \
	cli/analysis/graph.c cli/analysis/graph.h \
	cli/analysis/rows.c cli/analysis/rows.h \
	cli/analysis/wrappers.c cli/analysis/wrappers.h \
	cli/output/folded.c cli/output/folded.h \
	cli/output/page.h \
	cli/output/page/charts.c \
	cli/output/page/markup.c cli/output/page/markup.h \
	cli/output/page/page.c \
	cli/output/pprof.c cli/output/pprof.h

# The assembler includes these, so the compiler's own list of dependencies lacks them.
PAGE_PARTS = cli/output/page/page.css cli/output/page/page.html cli/output/page/page.js
cli/output/page/libcli_a-page.$(OBJEXT): $(PAGE_PARTS)
EXTRA_DIST += $(PAGE_PARTS)
