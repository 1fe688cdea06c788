/* The answer of `diff`, for two heaps or two traces.  The changes are sorted. */
#pragma once

#include "cli/analysis/comparison.h"

#include <jansson.h>
#include <stdio.h>

/* `later` is the second input.  A `limit` of 0 gives every row. */
void print_diff(FILE *out, const struct target_source *later, bool of_traces,
                const struct comparison *comparison, size_t limit);
json_t *json_diff(const struct comparison *comparison);
