libmcheck_librt_a_SOURCES += \
	libmcheck/rt/unwind/bad_jump.h \
	libmcheck/rt/unwind/depot.c libmcheck/rt/unwind/depot.h \
	libmcheck/rt/unwind/dynamic.c libmcheck/rt/unwind/dynamic.h \
	libmcheck/rt/unwind/libunwind_copy.c libmcheck/rt/unwind/libunwind_copy.h \
	libmcheck/rt/unwind/loader.c libmcheck/rt/unwind/loader.h \
	libmcheck/rt/unwind/module.c libmcheck/rt/unwind/module.h \
	libmcheck/rt/unwind/older_glibc.c \
	libmcheck/rt/unwind/private_library.c libmcheck/rt/unwind/private_library.h \
	libmcheck/rt/unwind/stack.c libmcheck/rt/unwind/stack.h \
	libmcheck/rt/unwind/stack_layout.h \
	libmcheck/rt/unwind/stack_step.c libmcheck/rt/unwind/stack_step.h \
	libmcheck/rt/unwind/symbol.c libmcheck/rt/unwind/symbol.h \
	libmcheck/rt/unwind/unwinder.c libmcheck/rt/unwind/unwinder.h
