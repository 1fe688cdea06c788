cli_libcli_a_SOURCES += \
	cli/analysis/profile/profile.c cli/analysis/profile/profile.h \
	cli/analysis/profile/profile_rows.c
