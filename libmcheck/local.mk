# libmcheck's sources, one list a layer from the lowest up.  link.mk makes the installed libraries of them.

# Code that runs inside another program: it may not allocate, and exports only what is marked.
# Vectorising its small structs makes wide loads of narrow stores, which stall.
PRELOAD_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-fasynchronous-unwind-tables -U_FORTIFY_SOURCE -fno-tree-slp-vectorize
PRELOAD_LINK = -shared -Wl,-z,now,-z,relro,-z,defs,-z,nodelete

# rt/ serves both preloaded libraries.
noinst_LIBRARIES += libmcheck/librt.a
libmcheck_librt_a_CFLAGS = $(PRELOAD_CFLAGS) $(UNWIND_CFLAGS)
libmcheck_librt_a_SOURCES = \
	libmcheck/rt/assert.c libmcheck/rt/assert.h \
	libmcheck/rt/base.h \
	libmcheck/rt/call_on_stack.c libmcheck/rt/call_on_stack.h \
	libmcheck/rt/clock.c libmcheck/rt/clock.h \
	libmcheck/rt/compare.h \
	libmcheck/rt/depot.c libmcheck/rt/depot.h \
	libmcheck/rt/kernel.c libmcheck/rt/kernel.h \
	libmcheck/rt/loader.c libmcheck/rt/loader.h \
	libmcheck/rt/lock.c libmcheck/rt/lock.h \
	libmcheck/rt/machine.h \
	libmcheck/rt/machine_call.h \
	libmcheck/rt/machine_fault.h \
	libmcheck/rt/machine_thread.h \
	libmcheck/rt/machine_vector.h \
	libmcheck/rt/module.c libmcheck/rt/module.h \
	libmcheck/rt/option.c libmcheck/rt/option.h \
	libmcheck/rt/os.h \
	libmcheck/rt/os_file.c \
	libmcheck/rt/os_memory.c \
	libmcheck/rt/os_process.c \
	libmcheck/rt/signals.h \
	libmcheck/rt/sort.c libmcheck/rt/sort.h \
	libmcheck/rt/stack.c libmcheck/rt/stack.h \
	libmcheck/rt/stack_layout.h \
	libmcheck/rt/stack_step.c libmcheck/rt/stack_step.h \
	libmcheck/rt/symbol.c libmcheck/rt/symbol.h \
	libmcheck/rt/text.c libmcheck/rt/text.h \
	libmcheck/rt/unwinder.c libmcheck/rt/unwinder.h

# What a library links after librt.a.  libunwind exports _Unwind_* too, which breaks cancellation and
# exceptions unless libgcc_s comes before it.
RT_LIBS = -lgcc_s $(UNWIND_LIBS)

# format/ serves libmcheck and the CLI.
noinst_LIBRARIES += libmcheck/libformat.a
libmcheck_libformat_a_CFLAGS = $(PRELOAD_CFLAGS)
libmcheck_libformat_a_SOURCES = \
	libmcheck/format/describe.c libmcheck/format/describe.h \
	libmcheck/format/diagnose.c libmcheck/format/diagnose.h \
	libmcheck/format/finding.h \
	libmcheck/format/journal.h \
	libmcheck/format/layout.h \
	libmcheck/format/mark.c libmcheck/format/mark.h \
	libmcheck/format/pattern.h \
	libmcheck/format/slot.h \
	libmcheck/format/suppression.c libmcheck/format/suppression.h \
	libmcheck/format/thread_stack.c libmcheck/format/thread_stack.h \
	libmcheck/format/verify.c libmcheck/format/verify.h \
	libmcheck/format/view.c libmcheck/format/view.h

# heap/ is a list and not a library, since the tests and the fuzzers build it with flags of their own.
HEAP_SOURCES = \
	libmcheck/heap/access.c libmcheck/heap/access.h \
	libmcheck/heap/allocate.c libmcheck/heap/allocate.h \
	libmcheck/heap/arena.c libmcheck/heap/arena.h \
	libmcheck/heap/arenas.c libmcheck/heap/arenas.h \
	libmcheck/heap/bitmap.c libmcheck/heap/bitmap.h \
	libmcheck/heap/block.c libmcheck/heap/block.h \
	libmcheck/heap/call.h \
	libmcheck/heap/context.c libmcheck/heap/context.h \
	libmcheck/heap/contexts.c libmcheck/heap/contexts.h \
	libmcheck/heap/damage.c libmcheck/heap/damage.h \
	libmcheck/heap/guard.c libmcheck/heap/guard.h \
	libmcheck/heap/guarded.c libmcheck/heap/guarded.h \
	libmcheck/heap/heap.c libmcheck/heap/heap.h \
	libmcheck/heap/hot.c libmcheck/heap/hot.h \
	libmcheck/heap/large.c libmcheck/heap/large.h \
	libmcheck/heap/locate.c libmcheck/heap/locate.h \
	libmcheck/heap/magazine.c libmcheck/heap/magazine.h \
	libmcheck/heap/mapped.c libmcheck/heap/mapped.h \
	libmcheck/heap/page_map.c libmcheck/heap/page_map.h \
	libmcheck/heap/probe.h \
	libmcheck/heap/purge.c libmcheck/heap/purge.h \
	libmcheck/heap/quarantine.c libmcheck/heap/quarantine.h \
	libmcheck/heap/random.h \
	libmcheck/heap/records.c libmcheck/heap/records.h \
	libmcheck/heap/reentry.c libmcheck/heap/reentry.h \
	libmcheck/heap/release.c libmcheck/heap/release.h \
	libmcheck/heap/resize.c libmcheck/heap/resize.h \
	libmcheck/heap/root.c libmcheck/heap/root.h \
	libmcheck/heap/set.c libmcheck/heap/set.h \
	libmcheck/heap/settings.c libmcheck/heap/settings.h \
	libmcheck/heap/site.c libmcheck/heap/site.h \
	libmcheck/heap/size_class.c libmcheck/heap/size_class.h \
	libmcheck/heap/span.c libmcheck/heap/span.h \
	libmcheck/heap/start.c libmcheck/heap/start.h \
	libmcheck/heap/statistics.c libmcheck/heap/statistics.h \
	libmcheck/heap/supply.c libmcheck/heap/supply.h \
	libmcheck/heap/sweep.c libmcheck/heap/sweep.h \
	libmcheck/heap/thorough.c libmcheck/heap/thorough.h \
	libmcheck/heap/thread.c libmcheck/heap/thread.h \
	libmcheck/heap/tick.c libmcheck/heap/tick.h \
	libmcheck/heap/trim.c libmcheck/heap/trim.h

# The heap alone, with assertions, for the unit tests and the fuzzers.
check_LIBRARIES += libmcheck/libheap_debug.a
libmcheck_libheap_debug_a_SOURCES = $(HEAP_SOURCES)
libmcheck_libheap_debug_a_CFLAGS = $(PRELOAD_CFLAGS) -DHEAPWARD_DEBUG=1
HEAP_DEBUG_LDADD = libmcheck/libheap_debug.a libmcheck/libformat.a libmcheck/librt.a $(RT_LIBS)

# process/ and api/ make the heap a program's malloc.
MCHECK_SOURCES = \
	libmcheck/api/block_facts.c libmcheck/api/block_facts.h \
	libmcheck/api/constructor.c \
	libmcheck/api/context.c \
	libmcheck/api/cxx_runtime.c \
	libmcheck/api/entry.c libmcheck/api/entry.h \
	libmcheck/api/exec.c \
	libmcheck/api/export.h \
	libmcheck/api/extras.c libmcheck/api/extras.h \
	libmcheck/api/findings.c \
	libmcheck/api/interposed.c \
	libmcheck/api/malloc.c libmcheck/api/malloc.h \
	libmcheck/api/mcheck.c \
	libmcheck/api/operators.c libmcheck/api/operators.h \
	libmcheck/api/programs.c \
	libmcheck/api/questions.c \
	libmcheck/api/rival.c libmcheck/api/rival.h \
	libmcheck/api/signals.c \
	libmcheck/api/sized.h \
	libmcheck/api/streams.c \
	libmcheck/api/string_checks.c \
	libmcheck/api/string_table.c libmcheck/api/string_table.h \
	libmcheck/process/bounds.c libmcheck/process/bounds.h \
	libmcheck/process/checks.c libmcheck/process/checks.h \
	libmcheck/process/exit.c libmcheck/process/exit.h \
	libmcheck/process/faults.c libmcheck/process/faults.h \
	libmcheck/process/findings.c libmcheck/process/findings.h \
	libmcheck/process/fork.c libmcheck/process/fork.h \
	libmcheck/process/journal.c libmcheck/process/journal.h \
	libmcheck/process/journal_file.c libmcheck/process/journal_file.h \
	libmcheck/process/leaks.c libmcheck/process/leaks.h \
	libmcheck/process/leaks_census.c libmcheck/process/leaks_census.h \
	libmcheck/process/leaks_memory.c libmcheck/process/leaks_memory.h \
	libmcheck/process/leaks_roots.c libmcheck/process/leaks_roots.h \
	libmcheck/process/leaks_threads.c libmcheck/process/leaks_threads.h \
	libmcheck/process/log.c libmcheck/process/log.h \
	libmcheck/process/masks.c libmcheck/process/masks.h \
	libmcheck/process/options.c libmcheck/process/options.def libmcheck/process/options.h \
	libmcheck/process/policy.c libmcheck/process/policy.h \
	libmcheck/process/report.c libmcheck/process/report.h \
	libmcheck/process/report_text.c libmcheck/process/report_text.h \
	libmcheck/process/requests.c libmcheck/process/requests.h \
	libmcheck/process/start.c libmcheck/process/start.h \
	libmcheck/process/suppressions.c libmcheck/process/suppressions.h \
	libmcheck/process/switches.c libmcheck/process/switches.h

include libmcheck/link.mk
include libmcheck/manual.mk
