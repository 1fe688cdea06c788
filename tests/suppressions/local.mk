# Tests of findings' identities, baselines, and the suppression files of other tools.
TESTS += tests/suppressions/baselines.sh tests/suppressions/peers.sh
EXTRA_DIST += \
	tests/suppressions/baselines.sh tests/suppressions/peers.sh tests/suppressions/support.sh \
	tests/suppressions/bugs.c tests/suppressions/objects.cc tests/suppressions/writes.c \
	tests/suppressions/version-1.supp tests/suppressions/version-1-writes.supp tests/suppressions/version-2.supp
