cli_libcli_a_SOURCES += \
	cli/run/deep/bounds.c cli/run/deep/bounds.h \
	cli/run/deep/conduct.c cli/run/deep/conduct.h \
	cli/run/deep/culprit.c cli/run/deep/culprit.h \
	cli/run/deep/deep.c cli/run/deep/deep.h \
	cli/run/deep/study.c cli/run/deep/study.h \
	cli/run/deep/uninitialized.c cli/run/deep/uninitialized.h
