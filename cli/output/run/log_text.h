/* Copies a log, adding functions, files and lines to the frames in it.  All else passes byte for byte. */
#pragma once

#include "cli/base/error.h"
#include "cli/target/symbols/symbols.h"

#include <stdio.h>

/* Works a line at a time, so it can follow a running program.  `*places` counts the frames and summaries. */
bool print_symbolized_log(FILE *out, FILE *log, struct symbols *symbols, uint64_t *places, GError **error);
