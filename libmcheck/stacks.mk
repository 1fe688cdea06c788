# The part of rt/ that knows stacks, modules and symbols.
libmcheck_librt_a_SOURCES += \
	libmcheck/rt/machine.h \
	libmcheck/rt/module.h \
	libmcheck/rt/stack.h \
	libmcheck/rt/stack_layout.h \
	libmcheck/rt/stack_step.h \
	libmcheck/rt/symbol.h

# What a library links after librt.a.  libunwind exports _Unwind_* too, which breaks cancellation and
# exceptions unless libgcc_s comes before it.
RT_LIBS = -Wl,--push-state,--no-as-needed -lgcc_s -Wl,--pop-state $(UNWIND_LIBS)
