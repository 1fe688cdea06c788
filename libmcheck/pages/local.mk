HEAP_SOURCES += \
	libmcheck/pages/guard_pages.c libmcheck/pages/guard_pages.h \
	libmcheck/pages/heap.c libmcheck/pages/heap.h \
	libmcheck/pages/page_map.c libmcheck/pages/page_map.h \
	libmcheck/pages/records.c libmcheck/pages/records.h \
	libmcheck/pages/root.c libmcheck/pages/root.h \
	libmcheck/pages/settings.c libmcheck/pages/settings.h \
	libmcheck/pages/trim.c libmcheck/pages/trim.h
