HEAP_SOURCES += \
	libmcheck/cache/magazine.c libmcheck/cache/magazine.h \
	libmcheck/cache/quarantine.c libmcheck/cache/quarantine.h \
	libmcheck/cache/set.c libmcheck/cache/set.h \
	libmcheck/cache/site.c libmcheck/cache/site.h \
	libmcheck/cache/thread.c libmcheck/cache/thread.h \
	libmcheck/cache/threads.c libmcheck/cache/threads.h
