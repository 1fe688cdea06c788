MCHECK_SOURCES += \
	libmcheck/options/glibc.c libmcheck/options/glibc.h \
	libmcheck/options/options.c libmcheck/options/options.def libmcheck/options/options.h
