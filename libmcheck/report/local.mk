MCHECK_SOURCES += \
	libmcheck/report/findings.c libmcheck/report/findings.h \
	libmcheck/report/journal.c libmcheck/report/journal.h \
	libmcheck/report/journal_file.c libmcheck/report/journal_file.h \
	libmcheck/report/journal_writer.c libmcheck/report/journal_writer.h \
	libmcheck/report/learning.c libmcheck/report/learning.h \
	libmcheck/report/log.c libmcheck/report/log.h \
	libmcheck/report/report.c libmcheck/report/report.h \
	libmcheck/report/report_json.c libmcheck/report/report_json.h \
	libmcheck/report/report_text.c libmcheck/report/report_text.h \
	libmcheck/report/suppressions.c libmcheck/report/suppressions.h
