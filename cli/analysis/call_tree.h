/* Weighted stacks, merged by their common callers: what folded stacks, pprof and flame graphs are made from.
 * A node comes after its parent, so one pass in either direction visits the tree without recursion. */
#pragma once

#include "cli/model/frame.h"

#define UNKNOWN_SITE "(unknown)"

enum { CALL_TREE_ROOT = 0, CALL_TREE_MOST_MEASURES = 6 };

/* In pprof's words, as in {"inuse_space", "bytes"} or {"alloc_objects", "count"}. */
struct measure {
    const char *name, *unit;
};

struct call_node {
    const char *name; /* NULL for the root */
    const char *file; /* or NULL */
    unsigned line;    /* or 0 */
    uint32_t parent;
    uint64_t own[CALL_TREE_MOST_MEASURES]; /* without its children */
};

typedef struct call_tree {
    const struct measure *measures; /* borrowed */
    unsigned measure_count;
    GPtrArray *nodes; /* of struct call_node */
    GHashTable *numbers;
    GStringChunk *strings;
} CallTree;

struct call_tree *call_tree_new(const struct measure *measures, unsigned measure_count);
void call_tree_free(struct call_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* Finds or makes the node for a call from `parent`.  The strings are copied. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const char *name, const char *file,
                         unsigned line);

/* The node for a whole stack.  An empty stack is a call to UNKNOWN_SITE. */
uint32_t call_tree_stack(struct call_tree *tree, const struct call_stack *stack);

/* Adds one value for each measure. */
void call_tree_add(struct call_tree *tree, uint32_t node, const uint64_t *values);

/* A copy without files and lines, in which the calls that one function makes to another are one node. */
struct call_tree *call_tree_by_name(const struct call_tree *tree);

static inline const struct call_node *call_tree_node(const struct call_tree *tree, uint32_t node)
{
    return tree->nodes->pdata[node];
}
