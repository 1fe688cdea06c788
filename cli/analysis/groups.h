/* The live blocks, added up by something that they have in common. */
#pragma once

#include "cli/analysis/grouping.h"
#include "cli/analysis/rows.h"
#include "cli/analysis/survey.h"

/* As --by takes them. */
extern const char *const grouping_names[GROUPINGS];

/* With MEASURE_BLOCKS and MEASURE_BYTES. */
struct call_tree *heap_call_tree_new(void);

/* The rows are unsorted. */
struct rows *group_blocks(struct survey *survey, const struct group_request *request, GError **error);

/* Whether the input holds all that the rows depend on. */
static inline bool groups_are_complete(const struct heap_model *heap, enum grouping by)
{
    return by == BY_ROOT || by == BY_RETAINED ? roots_are_complete(heap)
                                              : heap->complete && heap->target->complete;
}
