# Code that runs inside another program: it may not allocate, and exports only what is marked.
PRELOAD_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-fasynchronous-unwind-tables -U_FORTIFY_SOURCE
PRELOAD_LINK = -shared -Wl,-z,now,-z,relro,-z,defs,-z,nodelete

# rt/ serves both preloaded libraries.
noinst_LIBRARIES += libmcheck/librt.a
libmcheck_librt_a_CFLAGS = $(PRELOAD_CFLAGS) $(UNWIND_CFLAGS)
libmcheck_librt_a_SOURCES = \
	libmcheck/rt/assert.c libmcheck/rt/assert.h \
	libmcheck/rt/base.h \
	libmcheck/rt/clock.c libmcheck/rt/clock.h \
	libmcheck/rt/kernel.c libmcheck/rt/kernel.h \
	libmcheck/rt/lock.c libmcheck/rt/lock.h \
	libmcheck/rt/machine_call.h libmcheck/rt/machine_vector.h \
	libmcheck/rt/option.c libmcheck/rt/option.h \
	libmcheck/rt/os.h libmcheck/rt/os_file.c libmcheck/rt/os_memory.c libmcheck/rt/os_process.c \
	libmcheck/rt/text.c libmcheck/rt/text.h
include libmcheck/stacks.mk

# format/ serves libmcheck and the CLI.
noinst_LIBRARIES += libmcheck/libformat.a
libmcheck_libformat_a_CFLAGS = $(PRELOAD_CFLAGS)
libmcheck_libformat_a_SOURCES = \
	libmcheck/format/describe.c libmcheck/format/describe.h \
	libmcheck/format/diagnose.c libmcheck/format/diagnose.h \
	libmcheck/format/finding.h libmcheck/format/layout.h libmcheck/format/slot.h \
	libmcheck/format/pattern.h \
	libmcheck/format/verify.c libmcheck/format/verify.h \
	libmcheck/format/view.c libmcheck/format/view.h
