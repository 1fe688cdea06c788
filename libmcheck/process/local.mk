MCHECK_SOURCES += \
	libmcheck/process/actions.c libmcheck/process/actions.h \
	libmcheck/process/checks.c libmcheck/process/checks.h \
	libmcheck/process/crash_cause.c libmcheck/process/crash_cause.h \
	libmcheck/process/exit.c libmcheck/process/exit.h \
	libmcheck/process/faults.c libmcheck/process/faults.h \
	libmcheck/process/fork.c libmcheck/process/fork.h \
	libmcheck/process/locking.c libmcheck/process/locking.h \
	libmcheck/process/masks.c libmcheck/process/masks.h \
	libmcheck/process/mismatch.c libmcheck/process/mismatch.h \
	libmcheck/process/requests.c libmcheck/process/requests.h \
	libmcheck/process/selection.c libmcheck/process/selection.h \
	libmcheck/process/self.c libmcheck/process/self.h \
	libmcheck/process/signal_stack.c libmcheck/process/signal_stack.h \
	libmcheck/process/start.c libmcheck/process/start.h
