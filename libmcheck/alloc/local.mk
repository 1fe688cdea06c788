HEAP_SOURCES += \
	libmcheck/alloc/access.c libmcheck/alloc/access.h \
	libmcheck/alloc/allocate.c libmcheck/alloc/allocate.h \
	libmcheck/alloc/bump.c libmcheck/alloc/bump.h \
	libmcheck/alloc/contexts.c libmcheck/alloc/contexts.h \
	libmcheck/alloc/hot.c libmcheck/alloc/hot.h \
	libmcheck/alloc/idle.c libmcheck/alloc/idle.h \
	libmcheck/alloc/release.c libmcheck/alloc/release.h \
	libmcheck/alloc/reset.c libmcheck/alloc/reset.h \
	libmcheck/alloc/resize.c libmcheck/alloc/resize.h \
	libmcheck/alloc/sizes.h \
	libmcheck/alloc/start.c libmcheck/alloc/start.h \
	libmcheck/alloc/statistics.c libmcheck/alloc/statistics.h \
	libmcheck/alloc/sweep.c libmcheck/alloc/sweep.h \
	libmcheck/alloc/tick.c libmcheck/alloc/tick.h
