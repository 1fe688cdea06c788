cli_libcli_a_SOURCES += \
	cli/base/array.c cli/base/array.h \
	cli/base/child.c cli/base/child.h \
	cli/base/encoding.c cli/base/encoding.h \
	cli/base/error.c cli/base/error.h \
	cli/base/exhaustion.c cli/base/exhaustion.h \
	cli/base/file.c cli/base/file.h \
	cli/base/order.h \
	cli/base/output.c cli/base/output.h \
	cli/base/overwrite.c cli/base/overwrite.h \
	cli/base/path.c cli/base/path.h \
	cli/base/preload.c cli/base/preload.h \
	cli/base/printable.c cli/base/printable.h \
	cli/base/progress.c cli/base/progress.h \
	cli/base/range.h \
	cli/base/repository.c cli/base/repository.h \
	cli/base/shell.c cli/base/shell.h \
	cli/base/spelling.c cli/base/spelling.h \
	cli/base/temporary.c cli/base/temporary.h \
	cli/base/units.c cli/base/units.h
