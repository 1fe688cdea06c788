libmcheck_librt_a_SOURCES += \
	libmcheck/rt/assert.c libmcheck/rt/assert.h \
	libmcheck/rt/base.h \
	libmcheck/rt/bitmap.c libmcheck/rt/bitmap.h \
	libmcheck/rt/export.h \
	libmcheck/rt/probe.h \
	libmcheck/rt/random.h \
	libmcheck/rt/sort.c libmcheck/rt/sort.h
