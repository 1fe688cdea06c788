# One non-recursive build; each part adds to it from its own fragment.
# The build tree mirrors the installed one (bin/, lib/heapward/), so the CLI finds the libraries in both.

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wstrict-prototypes -Wmissing-prototypes
AM_CPPFLAGS = -D_GNU_SOURCE $(DEBUG_CPPFLAGS) -I$(top_srcdir)
# Lint adds -Werror to the product's sources, and builds them with gcc and with clang.
AM_CFLAGS = -std=gnu11 $(WARNINGS) -Wconversion

# Not $(pkglibdir): the CLI looks in ../lib/heapward, whatever $(libdir) is.
preloaddir = $(exec_prefix)/lib/heapward

bin_PROGRAMS =
preload_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
check_LIBRARIES =
dist_man_MANS =
dist_doc_DATA = README.md docs/architecture.md docs/performance.md docs/production.md NEWS
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = dev .clang-format .clang-tidy examples/overflow.c \
	scripts/demo scripts/install-packages scripts/lint scripts/packages
TESTS =

include libmcheck/local.mk
include libmtrace/local.mk
if WITH_CLI
include cli/local.mk
endif
include tests/local.mk

# What configure has left out would be missing from the tarball too.
dist-hook:
	@test -z '$(WITH_CLI_TRUE)$(WITH_TESTS_TRUE)' || { echo 'make dist needs the CLI and cmocka.' >&2; exit 1; }
