HEAP_SOURCES += \
	libmcheck/heap/access.c libmcheck/heap/access.h \
	libmcheck/heap/allocate.c libmcheck/heap/allocate.h \
	libmcheck/heap/arena.c libmcheck/heap/arena.h \
	libmcheck/heap/arenas.c libmcheck/heap/arenas.h \
	libmcheck/heap/bitmap.c libmcheck/heap/bitmap.h \
	libmcheck/heap/block.c libmcheck/heap/block.h \
	libmcheck/heap/call.h \
	libmcheck/heap/context.c libmcheck/heap/context.h \
	libmcheck/heap/contexts.c libmcheck/heap/contexts.h \
	libmcheck/heap/damage.c libmcheck/heap/damage.h \
	libmcheck/heap/guard.c libmcheck/heap/guard.h \
	libmcheck/heap/guarded.c libmcheck/heap/guarded.h \
	libmcheck/heap/heap.c libmcheck/heap/heap.h \
	libmcheck/heap/hot.c libmcheck/heap/hot.h \
	libmcheck/heap/large.c libmcheck/heap/large.h \
	libmcheck/heap/locate.c libmcheck/heap/locate.h \
	libmcheck/heap/magazine.c libmcheck/heap/magazine.h \
	libmcheck/heap/mapped.c libmcheck/heap/mapped.h \
	libmcheck/heap/page_map.c libmcheck/heap/page_map.h \
	libmcheck/heap/probe.h \
	libmcheck/heap/purge.c libmcheck/heap/purge.h \
	libmcheck/heap/quarantine.c libmcheck/heap/quarantine.h \
	libmcheck/heap/random.h \
	libmcheck/heap/records.c libmcheck/heap/records.h \
	libmcheck/heap/release.c libmcheck/heap/release.h \
	libmcheck/heap/resize.c libmcheck/heap/resize.h \
	libmcheck/heap/root.c libmcheck/heap/root.h \
	libmcheck/heap/set.c libmcheck/heap/set.h \
	libmcheck/heap/settings.c libmcheck/heap/settings.h \
	libmcheck/heap/site.c libmcheck/heap/site.h \
	libmcheck/heap/size_class.c libmcheck/heap/size_class.h \
	libmcheck/heap/span.c libmcheck/heap/span.h \
	libmcheck/heap/start.c libmcheck/heap/start.h \
	libmcheck/heap/statistics.c libmcheck/heap/statistics.h \
	libmcheck/heap/supply.c libmcheck/heap/supply.h \
	libmcheck/heap/sweep.c libmcheck/heap/sweep.h \
	libmcheck/heap/thorough.c libmcheck/heap/thorough.h \
	libmcheck/heap/thread.c libmcheck/heap/thread.h \
	libmcheck/heap/tick.c libmcheck/heap/tick.h \
	libmcheck/heap/trim.c libmcheck/heap/trim.h
