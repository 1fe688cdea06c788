/* The dominator tree of a graph: node A dominates B when every path from the root to B passes through A.
 * It takes O(edges * log nodes) time whatever the graph's shape, and never recurses. */
#pragma once

#include "cli/analysis/reach/graph.h"

/* Both arrays are indexed by rank: the order in which a search from the root met the nodes.  The root has
 * rank 0, every node has a higher rank than its dominator, and a node that was not reached has none. */
struct dominators {
    uint32_t count;
    uint32_t *node;
    uint32_t *dominator; /* the rank of the nearest one; 0 for the root itself */
};

/* Frees `graph`, as soon as it has served, to keep the peak of memory down. */
struct dominators dominators_find(struct graph *graph, uint32_t root);
void dominators_clear(struct dominators *dominators);
