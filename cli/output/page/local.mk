cli_libcli_a_SOURCES += \
	cli/output/page/charts.c \
	cli/output/page/markup.c cli/output/page/markup.h \
	cli/output/page/page.c cli/output/page/page.h

# The assembler includes these, so the compiler's own list of dependencies lacks them.
PAGE_PARTS = cli/output/page/page.css cli/output/page/page.html cli/output/page/page.js
cli/output/page/libcli_a-page.$(OBJEXT): $(PAGE_PARTS)
EXTRA_DIST += $(PAGE_PARTS)
