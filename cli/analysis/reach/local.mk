cli_libcli_a_SOURCES += \
	cli/analysis/reach/chains.c cli/analysis/reach/chains.h \
	cli/analysis/reach/dominators.c cli/analysis/reach/dominators.h \
	cli/analysis/reach/graph.c cli/analysis/reach/graph.h \
	cli/analysis/reach/holders.c cli/analysis/reach/holders.h \
	cli/analysis/reach/leaks.c cli/analysis/reach/leaks.h \
	cli/analysis/reach/reachability.c cli/analysis/reach/reachability.h \
	cli/analysis/reach/retained.c cli/analysis/reach/retained.h \
	cli/analysis/reach/root_place.c cli/analysis/reach/root_place.h \
	cli/analysis/reach/roots.c cli/analysis/reach/roots.h
