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
	fuzz/model/model.c fuzz/model/model.h \
	fuzz/model/shadow.c fuzz/model/shadow.h \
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
