# What libmcheck checks in calls to libc and the kernel.
TESTS += tests/calls/calls.sh
EXTRA_DIST += $(addprefix tests/calls/, calls.sh cases.c scenes.c)
