HEAP_SOURCES += \
	libmcheck/arena/arena.c libmcheck/arena/arena.h \
	libmcheck/arena/arenas.c libmcheck/arena/arenas.h \
	libmcheck/arena/block.c libmcheck/arena/block.h \
	libmcheck/arena/call.h \
	libmcheck/arena/damage.c libmcheck/arena/damage.h \
	libmcheck/arena/granules.c libmcheck/arena/granules.h \
	libmcheck/arena/huge_blocks.c libmcheck/arena/huge_blocks.h \
	libmcheck/arena/large.c libmcheck/arena/large.h \
	libmcheck/arena/locate.c libmcheck/arena/locate.h \
	libmcheck/arena/mapped.c libmcheck/arena/mapped.h \
	libmcheck/arena/purge.c libmcheck/arena/purge.h \
	libmcheck/arena/size_class.c libmcheck/arena/size_class.h \
	libmcheck/arena/slots.c libmcheck/arena/slots.h \
	libmcheck/arena/span.c libmcheck/arena/span.h \
	libmcheck/arena/thin.c libmcheck/arena/thin.h
