# libmcheck's sources, from the lowest layer up; each folder lists its own.  link.mk makes the libraries.

# Code that runs inside another program: it may not allocate, and exports only what is marked.
# Vectorising its small structs makes wide loads of narrow stores, which stall.  Sorting its variables by
# alignment gathers the small ones from between the tables, so that a forked child copies fewer pages.
PRELOAD_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-fasynchronous-unwind-tables -U_FORTIFY_SOURCE -fdata-sections -fno-tree-slp-vectorize
# It needs no library but libc: any other would take the place of a plugin's own copy.
PRELOAD_LINK = -shared -static-libgcc -Wl,-z,now,-z,relro,-z,defs,-z,nodelete,--sort-section=alignment \
	$(newer_imports:%=-Wl,--wrap=%)
# See rt/unwind/older_glibc.c.
newer_imports = _dl_find_object pthread_key_create __pthread_key_create pthread_setspecific pthread_once

# rt/ serves both preloaded libraries.
noinst_LIBRARIES += libmcheck/librt.a
libmcheck_librt_a_CFLAGS = $(PRELOAD_CFLAGS) $(UNWIND_CFLAGS) -DUNWIND_FOLDER='"$(UNWIND_FOLDER)"'
libmcheck_librt_a_SOURCES =
include libmcheck/rt/local.mk
include libmcheck/rt/os/local.mk
include libmcheck/rt/text/local.mk
include libmcheck/rt/unwind/local.mk

# For tests that compare our stacks with libunwind's.  It exports _Unwind_* too, so libgcc_s must come first.
RT_LIBS = -lgcc_s $(UNWIND_LIBS)

# format/ serves libmcheck and the CLI.
noinst_LIBRARIES += libmcheck/libformat.a
libmcheck_libformat_a_CFLAGS = $(PRELOAD_CFLAGS)
libmcheck_libformat_a_SOURCES =
include libmcheck/format/local.mk

# The heap is a list and not a library, since the tests and the fuzzers build it with flags of their own.
HEAP_SOURCES =
include libmcheck/pages/local.mk
include libmcheck/arena/local.mk
include libmcheck/guard/local.mk
include libmcheck/cache/local.mk
include libmcheck/alloc/local.mk

# The heap alone, with assertions, for the unit tests and the fuzzers.
check_LIBRARIES += libmcheck/libheap_debug.a
libmcheck_libheap_debug_a_SOURCES = $(HEAP_SOURCES)
libmcheck_libheap_debug_a_CFLAGS = $(PRELOAD_CFLAGS) -DHEAPWARD_DEBUG=1
HEAP_DEBUG_LDADD = libmcheck/libheap_debug.a libmcheck/libformat.a libmcheck/librt.a

# These make the heap a program's malloc.
MCHECK_SOURCES =
include libmcheck/options/local.mk
include libmcheck/report/local.mk
include libmcheck/leaks/local.mk
include libmcheck/deep/local.mk
include libmcheck/process/local.mk
include libmcheck/interpose/local.mk
include libmcheck/api/local.mk

include libmcheck/link.mk
include libmcheck/platforms.mk
include libmcheck/manual.mk
