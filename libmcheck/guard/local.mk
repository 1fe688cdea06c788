HEAP_SOURCES += \
	libmcheck/guard/guarded.c libmcheck/guard/guarded.h \
	libmcheck/guard/sample.c libmcheck/guard/sample.h
