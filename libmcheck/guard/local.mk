HEAP_SOURCES += \
	libmcheck/guard/guarded.c libmcheck/guard/guarded.h
