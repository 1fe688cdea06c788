# What the library tells `heapward run`.
MCHECK_SOURCES += \
	libmcheck/api/exec.c \
	libmcheck/format/journal.h \
	libmcheck/process/journal.c libmcheck/process/journal.h \
	libmcheck/process/journal_file.c libmcheck/process/journal_file.h
