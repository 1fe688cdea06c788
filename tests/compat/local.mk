# Programs that are not correct, or that ask about this allocator in particular.
COMPAT_C = $(addprefix tests/compat/, blocked_read handlers interface placement probed reuse sandbox)
$(COMPAT_C): %: %.c tests/correct/check.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(CORRECT_FLAGS) $(CORRECT_LINK)

# The library's own objects, with the test between them and the kernel.
tests/compat/refusals: tests/compat/refusals.c tests/correct/check.h lib/heapward/libmcheck.so
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(CORRECT_FLAGS) $(LDFLAGS) -o $@ $< $(lib_heapward_libmcheck_so_OBJECTS) \
		$(lib_heapward_libmcheck_so_LDADD) $(UNCHECKED_LINK) -Wl,-z,now,--wrap=kernel_call,--wrap=getauxval

compat_tests = tests/compat/interface.sh tests/compat/kernel.sh tests/compat/neighbours.sh
TESTS += $(compat_tests)
CLEANFILES += $(COMPAT_C) tests/compat/refusals
EXTRA_DIST += $(compat_tests) $(COMPAT_C:=.c) tests/compat/mixed_calls.c tests/compat/refusals.c
tests/compat/interface.log tests/compat/neighbours.log: $(COMPAT_C)
tests/compat/kernel.log: $(COMPAT_C) $(CORRECT_BINARIES) tests/compat/refusals
