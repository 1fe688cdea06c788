/* The answer of `diff`, for two heaps or two traces. */
#pragma once

#include "cli/analysis/groups.h"

#include <jansson.h>
#include <stdio.h>

struct comparison {
    bool complete;
    const char *subject; /* what was compared, as in "Live blocks" */
    struct block_totals before, after;
    enum grouping first;             /* the table to show first */
    struct rows *changes[GROUPINGS]; /* sorted; NULL for those not asked for */
};

/* `later` is the second input.  A `limit` of 0 gives every row. */
void print_diff(FILE *out, const struct target_source *later, bool of_traces,
                const struct comparison *comparison, size_t limit);
json_t *json_diff(const struct comparison *comparison);
