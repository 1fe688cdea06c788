MCHECK_SOURCES += \
	libmcheck/deep/blame.c libmcheck/deep/blame.h \
	libmcheck/deep/experiment.c libmcheck/deep/experiment.h \
	libmcheck/deep/observe.c libmcheck/deep/observe.h \
	libmcheck/deep/origins.c libmcheck/deep/origins.h \
	libmcheck/deep/stream_writes.c libmcheck/deep/stream_writes.h \
	libmcheck/deep/watch.c libmcheck/deep/watch.h
