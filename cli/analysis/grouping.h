/* The ways to add up live blocks, and a request for one of them. */
#pragma once

#include "cli/analysis/call_tree.h"
#include "cli/heaps/blocks.h"

enum grouping { BY_SITE, BY_SIZE, BY_TYPE, BY_CONTEXT, BY_ROOT, BY_RETAINED, GROUPINGS };

/* The measures of a heap's call trees. */
enum { MEASURE_BLOCKS, MEASURE_BYTES };

struct group_request {
    enum grouping by;
    size_t limit;                 /* BY_RETAINED makes no more rows than this, unless it is 0 */
    struct call_tree *tree;       /* if not NULL, the blocks are added to this too */
    const struct blocks *earlier; /* if not NULL, each row's sample is a block that is not in this */
};
