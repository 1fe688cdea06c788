# run and symbolize, with the model of frames and findings.
cli_libcli_a_SOURCES += \
	cli/base/child.c cli/base/child.h \
	cli/base/path.c cli/base/path.h \
	cli/base/preload.c cli/base/preload.h \
	cli/base/printable.c cli/base/printable.h \
	cli/base/shell.c cli/base/shell.h \
	cli/base/spelling.c cli/base/spelling.h \
	cli/base/units.c cli/base/units.h \
	cli/model/finding.c cli/model/finding.h \
	cli/model/frame.c cli/model/frame.h \
	cli/model/source.c cli/model/source.h \
	cli/target/symbols.c cli/target/symbols.h \
	cli/target/symbols_module.c cli/target/symbols_module.h \
	cli/output/finding_text.c cli/output/finding_text.h \
	cli/output/json.c cli/output/json.h \
	cli/output/stack_text.c cli/output/stack_text.h \
	cli/output/terminal.c cli/output/terminal.h
