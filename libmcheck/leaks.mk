# The leak check.  The marking itself is in format/, where the CLI shares it.
libmcheck_librt_a_SOURCES += libmcheck/rt/sort.c libmcheck/rt/sort.h

MCHECK_SOURCES += \
	libmcheck/process/leaks.c libmcheck/process/leaks.h \
	libmcheck/process/leaks_census.c libmcheck/process/leaks_census.h \
	libmcheck/process/leaks_memory.c libmcheck/process/leaks_memory.h \
	libmcheck/process/leaks_roots.c libmcheck/process/leaks_roots.h \
	libmcheck/process/leaks_threads.c libmcheck/process/leaks_threads.h
