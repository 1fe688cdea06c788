# How the libraries fare beside other modules, and in programs that load them late or cannot load them.
TESTS += tests/loading/modules.sh
if WITH_CLI
TESTS += tests/loading/foreign.sh
endif
EXTRA_DIST += $(addprefix tests/loading/, foreign.sh modules.sh \
	opener.c sandboxed.c trader.cc)
