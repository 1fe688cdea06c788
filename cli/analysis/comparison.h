/* What changed between two heaps, or two traces, by one grouping or several. */
#pragma once

#include "cli/analysis/area_users.h"
#include "cli/analysis/groups.h"

/* What changed besides the live blocks. */
struct memory_change {
    uint64_t unused_before, unused_after;   /* held by the allocator, but not live */
    uint64_t outside_before, outside_after; /* resident, and not the allocator's */
    struct rows *outside; /* by file, with one row for all stacks and one for anonymous memory; sorted; NULL
                             for traces */
    struct area_users users; /* of the new anonymous pages */
};

/* As in: g_auto(Comparison) comparison = {0}; */
typedef struct comparison {
    bool complete;
    const char *subject; /* what was compared, as in "Live blocks" */
    struct amount before, after;
    bool is_narrowed;  /* the user asked for one table */
    bool lacks_blocks; /* an allocator is unknown */
    struct memory_change memory;
    enum grouping first;             /* the table to show first */
    struct rows *changes[GROUPINGS]; /* NULL for those not asked for */
} Comparison;

/* Leaves the changes unsorted. */
void comparison_add(struct comparison *comparison, enum grouping by, const struct rows *before,
                    const struct rows *after);

/* `after` was read with HEAP_BLOCKS. */
void comparison_add_memory(struct comparison *comparison, const struct heap_model *before,
                           const struct heap_model *after);

void comparison_clear(struct comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)
