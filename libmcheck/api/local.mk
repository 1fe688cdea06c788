MCHECK_SOURCES += \
	libmcheck/api/bound.c \
	libmcheck/api/constructor.c \
	libmcheck/api/context.c \
	libmcheck/api/cxx_runtime.c \
	libmcheck/api/entry.c libmcheck/api/entry.h \
	libmcheck/api/extras.c libmcheck/api/extras.h \
	libmcheck/api/findings.c \
	libmcheck/api/inspect.c libmcheck/api/inspect.h \
	libmcheck/api/library_pairs.c libmcheck/api/library_pairs.h \
	libmcheck/api/malloc.c libmcheck/api/malloc.h \
	libmcheck/api/mcheck.c \
	libmcheck/api/operators.c libmcheck/api/operators.h \
	libmcheck/api/other_allocator.c libmcheck/api/other_allocator.h \
	libmcheck/api/private_functions.c
