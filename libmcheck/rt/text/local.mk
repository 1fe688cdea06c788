libmcheck_librt_a_SOURCES += \
	libmcheck/rt/text/compare.h \
	libmcheck/rt/text/option.c libmcheck/rt/text/option.h \
	libmcheck/rt/text/scan.h \
	libmcheck/rt/text/text.c libmcheck/rt/text/text.h
