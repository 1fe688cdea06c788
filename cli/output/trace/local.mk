cli_libcli_a_SOURCES += \
	cli/output/trace/folded.c cli/output/trace/folded.h \
	cli/output/trace/mtrace_text.c cli/output/trace/mtrace_text.h \
	cli/output/trace/pprof.c cli/output/trace/pprof.h \
	cli/output/trace/profile.c cli/output/trace/profile.h \
	cli/output/trace/profile_json.c \
	cli/output/trace/profile_page.c \
	cli/output/trace/profile_text.c \
	cli/output/trace/replay_report.c cli/output/trace/replay_report.h
