# The model of the allocator, and the tests and fuzzers that drive it.

# The rest of libmcheck, over the heap with assertions.  It exports nothing, so programs keep libc's malloc.
UNEXPORTED = -DHEAPWARD_DEBUG=1 -include $(top_srcdir)/fuzz/model/no_exports.h
check_LIBRARIES += fuzz/libprocess_debug.a
fuzz_libprocess_debug_a_SOURCES = $(MCHECK_SOURCES) fuzz/model/no_exports.h
fuzz_libprocess_debug_a_CFLAGS = $(PRELOAD_CFLAGS) $(UNEXPORTED)

MODEL_SOURCES = \
	fuzz/model/audit.c fuzz/model/audit.h \
	fuzz/model/calls.c fuzz/model/calls.h \
	fuzz/model/choices.h \
	fuzz/model/groves.c fuzz/model/groves.h \
	fuzz/model/model.c fuzz/model/model.h \
	fuzz/model/shadow.c fuzz/model/shadow.h \
	fuzz/model/upkeep.c fuzz/model/upkeep.h \
	fuzz/require.h
MODEL_CFLAGS = $(TEST_CFLAGS) -DHEAPWARD_DEBUG=1
MODEL_LINK = -pthread -Wl,--wrap=symbol_anywhere
# libc comes first, or the linker would take memcpy and the like from libmcheck.
MODEL_LDADD = fuzz/libmodel.a -lc fuzz/libprocess_debug.a $(HEAP_DEBUG_LDADD)
check_LIBRARIES += fuzz/libmodel.a
fuzz_libmodel_a_SOURCES = $(MODEL_SOURCES)
fuzz_libmodel_a_CFLAGS = $(MODEL_CFLAGS)

check_PROGRAMS += tests/stress/model
TESTS += tests/stress/model
tests_stress_model_SOURCES = tests/stress/model.c tests/stress/child.h
tests_stress_model_CFLAGS = $(MODEL_CFLAGS)
tests_stress_model_LDFLAGS = $(MODEL_LINK)
tests_stress_model_LDADD = $(MODEL_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/stress/crowd
TESTS += tests/stress/crowd
tests_stress_crowd_SOURCES = tests/stress/crowd.c tests/stress/child.h
tests_stress_crowd_CFLAGS = $(MODEL_CFLAGS)
tests_stress_crowd_LDFLAGS = -pthread -Wl,--wrap=clock_milliseconds
tests_stress_crowd_LDADD = $(MODEL_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/stress/thinning
TESTS += tests/stress/thinning
tests_stress_thinning_SOURCES = tests/stress/thinning.c tests/stress/child.h
tests_stress_thinning_CFLAGS = $(MODEL_CFLAGS)
tests_stress_thinning_LDFLAGS = -pthread
tests_stress_thinning_LDADD = $(MODEL_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/stress/races
TESTS += tests/stress/races
tests_stress_races_SOURCES = tests/stress/races.c tests/stress/child.h
tests_stress_races_CFLAGS = $(MODEL_CFLAGS)
tests_stress_races_LDFLAGS = $(MODEL_LINK)
tests_stress_races_LDADD = $(MODEL_LDADD) $(CMOCKA_LIBS)

# format/ is not watched: its verifier reads what other threads are writing, and then checks that they were not.
check_PROGRAMS += tests/stress/races_watched
TESTS += tests/stress/watched.sh
tests_stress_races_watched_SOURCES = tests/stress/races.c tests/stress/watched.c $(MODEL_SOURCES) \
	$(HEAP_SOURCES) libmcheck/api/context.c libmcheck/api/entry.c libmcheck/api/malloc.c \
	libmcheck/rt/os/lock.c libmcheck/rt/unwind/unwinder.c
tests_stress_races_watched_CFLAGS = $(TEST_CFLAGS) $(UNEXPORTED) -fsanitize=thread -DWATCHED=1 -w
tests_stress_races_watched_LDFLAGS = $(MODEL_LINK) -Wl,--wrap=kernel_call
tests_stress_races_watched_LDADD = $(MODEL_LDADD) $(CMOCKA_LIBS)

check_PROGRAMS += tests/stress/sampled
TESTS += tests/stress/repeats.sh
EXTRA_DIST += tests/stress/repeats.sh
tests_stress_sampled_CFLAGS = $(TEST_CFLAGS)

# Each harness is a plain program here.  fuzz/run.sh builds them again, with AFL++'s compiler.
check_LIBRARIES += fuzz/libdriver.a
fuzz_libdriver_a_SOURCES = fuzz/driver.c fuzz/harness.h fuzz/streams.h
fuzz_libdriver_a_CFLAGS = $(TEST_CFLAGS)

check_LIBRARIES += fuzz/libprogram.a
fuzz_libprogram_a_SOURCES = \
	fuzz/heap/program.c fuzz/heap/program.h \
	fuzz/heap/space.c fuzz/heap/space.h \
	fuzz/heap/system.c fuzz/heap/system.h
fuzz_libprogram_a_CFLAGS = $(MODEL_CFLAGS)
EXTRA_DIST += fuzz/heap/state.ld fuzz/heap/uninstrumented
PROGRAM_LINK = $(MODEL_LINK) -Wl,-T,$(top_srcdir)/fuzz/heap/state.ld \
	-Wl,--wrap=kernel_call,--wrap=os_cpu_count,--wrap=os_address_space_limit,--wrap=os_accounts_strictly \
	-Wl,--wrap=clock_milliseconds,--wrap=sched_getcpu,--wrap=assertion_failed \
	-Wl,--wrap=pthread_key_create,--wrap=pthread_setspecific
PROGRAM_LDADD = fuzz/libdriver.a fuzz/libprogram.a $(MODEL_LDADD)

check_PROGRAMS += fuzz/allocator fuzz/misuse
fuzz_allocator_CFLAGS = $(MODEL_CFLAGS)
fuzz_allocator_LDFLAGS = $(PROGRAM_LINK)
fuzz_allocator_LDADD = $(PROGRAM_LDADD)
fuzz_misuse_CFLAGS = $(MODEL_CFLAGS)
fuzz_misuse_LDFLAGS = $(PROGRAM_LINK)
fuzz_misuse_LDADD = $(PROGRAM_LDADD)

check_PROGRAMS += fuzz/options
fuzz_options_SOURCES = fuzz/options.c libmcheck/pages/settings.c libmcheck/options/options.c \
	libmcheck/options/glibc.c libmtrace/options.c
fuzz_options_CFLAGS = $(TEST_CFLAGS)
fuzz_options_LDFLAGS = -Wl,--wrap=os_environment,--wrap=os_exit
fuzz_options_LDADD = fuzz/libdriver.a libmcheck/librt.a

if WITH_CLI
PARSER_CFLAGS = $(TEST_CFLAGS) $(CLI_CPPFLAGS)
PARSER_LDADD = fuzz/libdriver.a $(CLI_LDADD)
check_PROGRAMS += fuzz/journal fuzz/log fuzz/suppressions fuzz/trace
fuzz_journal_CFLAGS = $(PARSER_CFLAGS)
fuzz_journal_LDADD = $(PARSER_LDADD)
fuzz_log_CFLAGS = $(PARSER_CFLAGS)
fuzz_log_LDADD = $(PARSER_LDADD)
fuzz_suppressions_CFLAGS = $(PARSER_CFLAGS)
fuzz_suppressions_LDADD = $(PARSER_LDADD)
fuzz_trace_CFLAGS = $(PARSER_CFLAGS)
fuzz_trace_LDADD = $(PARSER_LDADD)

check_PROGRAMS += fuzz/core
fuzz_core_SOURCES = fuzz/core.c fuzz/packed_core.h
fuzz_core_CFLAGS = $(PARSER_CFLAGS)
fuzz_core_LDADD = $(PARSER_LDADD)

TESTS += fuzz/saved-inputs.sh
endif

EXTRA_DIST += fuzz/compare-preloads.sh fuzz/planted-bugs fuzz/plant-bugs.sh fuzz/preloaded.c
dist_doc_DATA += docs/fuzzing.md
EXTRA_DIST += fuzz/afl.sh fuzz/inputs fuzz/run.sh fuzz/saved-inputs.sh fuzz/targets tests/stress/watched.sh \
	fuzz/seeds/make-core-seeds fuzz/seeds/pack_core.c fuzz/seeds/small_heap.c
