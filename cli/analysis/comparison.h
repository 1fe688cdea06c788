/* What changed between two heaps, or two traces, by one grouping or several. */
#pragma once

#include "cli/analysis/groups.h"

/* As in: g_auto(Comparison) comparison = {0}; */
typedef struct comparison {
    bool complete;
    const char *subject; /* what was compared, as in "Live blocks" */
    struct amount before, after;
    enum grouping first;             /* the table to show first */
    struct rows *changes[GROUPINGS]; /* NULL for those not asked for */
} Comparison;

/* Leaves the changes unsorted. */
void comparison_add(struct comparison *comparison, enum grouping by, const struct rows *before,
                    const struct rows *after);

void comparison_clear(struct comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)
