libmcheck_librt_a_SOURCES += \
	libmcheck/rt/os/clock.c libmcheck/rt/os/clock.h \
	libmcheck/rt/os/deferral.c libmcheck/rt/os/deferral.h \
	libmcheck/rt/os/file_backlog.c libmcheck/rt/os/file_backlog.h \
	libmcheck/rt/os/host.c libmcheck/rt/os/host.h \
	libmcheck/rt/os/kernel.c libmcheck/rt/os/kernel.h \
	libmcheck/rt/os/lock.c libmcheck/rt/os/lock.h \
	libmcheck/rt/os/machine.c libmcheck/rt/os/machine.h \
	libmcheck/rt/os/machine_call.h \
	libmcheck/rt/os/machine_code.h \
	libmcheck/rt/os/machine_context.h \
	libmcheck/rt/os/machine_jump.h \
	libmcheck/rt/os/machine_step.h \
	libmcheck/rt/os/machine_thread.h \
	libmcheck/rt/os/machine_vector.h \
	libmcheck/rt/os/os.h \
	libmcheck/rt/os/os_file.c \
	libmcheck/rt/os/os_memory.c \
	libmcheck/rt/os/os_process.c \
	libmcheck/rt/os/os_shared_file.c libmcheck/rt/os/os_shared_file.h \
	libmcheck/rt/os/own_pages.c libmcheck/rt/os/own_pages.h \
	libmcheck/rt/os/signals.c libmcheck/rt/os/signals.h \
	libmcheck/rt/os/system_log.c libmcheck/rt/os/system_log.h \
	libmcheck/rt/os/tasks.c libmcheck/rt/os/tasks.h
