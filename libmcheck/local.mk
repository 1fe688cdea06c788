# Code that runs inside another program: it may not allocate, and exports only what is marked.
PRELOAD_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-fasynchronous-unwind-tables -U_FORTIFY_SOURCE
PRELOAD_LINK = -shared -Wl,-z,now,-z,relro,-z,defs,-z,nodelete

# rt/ serves both preloaded libraries.
noinst_LIBRARIES += libmcheck/librt.a
libmcheck_librt_a_CFLAGS = $(PRELOAD_CFLAGS) $(UNWIND_CFLAGS)
libmcheck_librt_a_SOURCES = libmcheck/rt/base.h
include libmcheck/stacks.mk

# format/ serves libmcheck and the CLI.
noinst_LIBRARIES += libmcheck/libformat.a
libmcheck_libformat_a_CFLAGS = $(PRELOAD_CFLAGS)
libmcheck_libformat_a_SOURCES = libmcheck/format/finding.h
