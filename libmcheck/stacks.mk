# The part of rt/ that knows stacks, modules and symbols.
libmcheck_librt_a_SOURCES += \
	libmcheck/rt/depot.c libmcheck/rt/depot.h \
	libmcheck/rt/loader.c libmcheck/rt/loader.h \
	libmcheck/rt/machine.h \
	libmcheck/rt/module.c libmcheck/rt/module.h \
	libmcheck/rt/stack.c libmcheck/rt/stack.h libmcheck/rt/stack_layout.h \
	libmcheck/rt/stack_step.c libmcheck/rt/stack_step.h \
	libmcheck/rt/symbol.c libmcheck/rt/symbol.h \
	libmcheck/rt/unwinder.c libmcheck/rt/unwinder.h

# What a library links after librt.a.  libunwind exports _Unwind_* too, which breaks cancellation and
# exceptions unless libgcc_s comes before it.
RT_LIBS = -lgcc_s $(UNWIND_LIBS)
