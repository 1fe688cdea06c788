cli_libcli_a_SOURCES += \
	cli/run/rules/first_fingerprints.c cli/run/rules/first_fingerprints.h \
	cli/run/rules/match.c cli/run/rules/match.h \
	cli/run/rules/rules.h \
	cli/run/rules/text_index.c cli/run/rules/text_index.h \
	cli/run/rules/valgrind.c cli/run/rules/valgrind.h
