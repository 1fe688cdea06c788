MCHECK_SOURCES += \
	libmcheck/leaks/census.c libmcheck/leaks/census.h \
	libmcheck/leaks/check.c libmcheck/leaks/check.h \
	libmcheck/leaks/memory.c libmcheck/leaks/memory.h \
	libmcheck/leaks/roots.c libmcheck/leaks/roots.h \
	libmcheck/leaks/threads.c libmcheck/leaks/threads.h
