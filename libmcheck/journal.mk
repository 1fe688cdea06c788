# What the library tells `heapward run`, and what it keeps quiet about without it.
MCHECK_SOURCES += \
	libmcheck/api/exec.c \
	libmcheck/format/journal.h \
	libmcheck/process/journal.c libmcheck/process/journal.h \
	libmcheck/process/journal_file.c libmcheck/process/journal_file.h \
	libmcheck/process/suppressions.c libmcheck/process/suppressions.h
