HEAP_SOURCES += \
	libmcheck/guard/choice.c libmcheck/guard/choice.h \
	libmcheck/guard/pool.c libmcheck/guard/pool.h \
	libmcheck/guard/suspects.c libmcheck/guard/suspects.h
