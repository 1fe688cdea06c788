libmcheck_libformat_a_SOURCES += \
	libmcheck/format/crash.c libmcheck/format/crash.h \
	libmcheck/format/describe.c libmcheck/format/describe.h \
	libmcheck/format/diagnose.c libmcheck/format/diagnose.h \
	libmcheck/format/experiment.h \
	libmcheck/format/finding.c libmcheck/format/finding.h \
	libmcheck/format/findings.def \
	libmcheck/format/instruction.c libmcheck/format/instruction.h \
	libmcheck/format/journal.h \
	libmcheck/format/layout.h \
	libmcheck/format/mark.c libmcheck/format/mark.h \
	libmcheck/format/pattern.h \
	libmcheck/format/roots.c libmcheck/format/roots.h \
	libmcheck/format/slot.h \
	libmcheck/format/suppression.c libmcheck/format/suppression.h \
	libmcheck/format/system_folders.h \
	libmcheck/format/verify.c libmcheck/format/verify.h \
	libmcheck/format/view.c libmcheck/format/view.h
