# Benchmarks and long trials, which make check does not run.
tests/bench/contexts: tests/bench/contexts.c all
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(AM_CPPFLAGS) -O2 -o $@ $< lib/heapward/libmcheck.so -ldl \
		-Wl,-rpath,'$(abs_top_builddir)/lib/heapward'
CLEANFILES += tests/bench/contexts

EXTRA_DIST += \
	$(addprefix tests/bench/, busy-snapshots contexts.c damaged-cores detection.py faulty-redis \
		faulty_module.c healthy-heaps \
		leaks-against-valgrind servers.sh short-processes slips.c speed.py threads.c threads.sh tracing) \
	$(addprefix tests/bench/workloads/, churn.c containers.cc documents.py group.jq hashes.pl index.sql tables.lua)
