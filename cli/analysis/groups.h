/* The live blocks, added up by something that they have in common. */
#pragma once

#include "cli/analysis/call_tree.h"
#include "cli/analysis/rows.h"
#include "cli/analysis/survey.h"

enum grouping { BY_SITE, BY_SIZE, BY_TYPE, BY_CONTEXT, BY_ROOT, BY_RETAINED, GROUPINGS };

/* As --by takes them. */
extern const char *const grouping_names[GROUPINGS];

/* The measures of a heap's call trees. */
enum { MEASURE_BLOCKS, MEASURE_BYTES };

struct call_tree *heap_call_tree_new(void);

struct group_request {
    enum grouping by;
    size_t limit;                 /* BY_RETAINED makes no more rows than this, unless it is 0 */
    struct call_tree *tree;       /* NULL, or takes the blocks too: under their stacks, dominators or keys */
    const struct blocks *earlier; /* NULL, or the same heap earlier: samples are then of new blocks */
};

/* The rows are unsorted. */
struct rows *group_blocks(struct survey *survey, const struct group_request *request, GError **error);

/* Whether the input holds all that the rows depend on. */
static inline bool groups_are_complete(const struct heap_model *heap, enum grouping by)
{
    return by == BY_ROOT || by == BY_RETAINED ? roots_are_complete(heap)
                                              : heap->complete && heap->target->complete;
}
