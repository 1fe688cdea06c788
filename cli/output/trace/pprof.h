/* pprof's format: a gzipped protocol buffer.  It carries its own symbols, so it opens without the program. */
#pragma once

#include "cli/analysis/call_tree.h"
#include "cli/base/error.h"

#include <stdio.h>

/* Writes every measure; pprof shows `first_measure` unless asked for another.  Refuses a terminal. */
bool pprof_write(FILE *out, const struct call_tree *tree, unsigned first_measure, GError **error);
