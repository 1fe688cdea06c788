/* The answer of `why`. */
#pragma once

#include "cli/analysis/reach/chains.h"

#include <jansson.h>
#include <stdio.h>

/* The middle of a long chain is left out, unless `whole` is set. */
void print_why(FILE *out, const struct target_source *source, struct survey *survey,
               const struct references *references, bool whole);
json_t *json_why(struct survey *survey, const struct references *references);
