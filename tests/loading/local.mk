# How the libraries fare beside other modules, and in programs that load them late or cannot load them.
TESTS += tests/loading/modules.sh tests/loading/operators.sh
if WITH_CLI
TESTS += tests/loading/foreign.sh
endif
EXTRA_DIST += $(addprefix tests/loading/, foreign.sh modules.sh operators.sh \
	host.cc library.cc opener.c private_calls.c sandboxed.c trader.cc)
