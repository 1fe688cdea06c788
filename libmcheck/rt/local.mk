libmcheck_librt_a_SOURCES += \
	libmcheck/rt/assert.c libmcheck/rt/assert.h \
	libmcheck/rt/base.h \
	libmcheck/rt/export.h \
	libmcheck/rt/sort.c libmcheck/rt/sort.h
