MCHECK_SOURCES += \
	libmcheck/leaks/census.c libmcheck/leaks/census.h \
	libmcheck/leaks/check.c libmcheck/leaks/check.h \
	libmcheck/leaks/groups.c libmcheck/leaks/groups.h \
	libmcheck/leaks/inherited.c libmcheck/leaks/inherited.h \
	libmcheck/leaks/memory.c libmcheck/leaks/memory.h \
	libmcheck/leaks/roots.c libmcheck/leaks/roots.h \
	libmcheck/leaks/stop_ptrace.c libmcheck/leaks/stop_ptrace.h \
	libmcheck/leaks/stop_signal.c libmcheck/leaks/stop_signal.h \
	libmcheck/leaks/thread_list.c libmcheck/leaks/thread_list.h
