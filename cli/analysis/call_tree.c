#include "cli/analysis/call_tree.h"

#include "cli/base/array.h"

enum { STRING_CHUNK_SIZE = 16384, HASH_MULTIPLIER = 1000003 };

/* Strings are interned, so they are hashed and compared by address. */
static guint hash_node(const void *key)
{
    const struct call_node *node = key;
    return (g_direct_hash(node->name) * HASH_MULTIPLIER + node->line) * HASH_MULTIPLIER + node->parent;
}

static gboolean same_node(const void *left, const void *right)
{
    const struct call_node *a = left, *b = right;
    return a->parent == b->parent && a->name == b->name && a->file == b->file && a->line == b->line;
}

struct call_tree *call_tree_new(const struct measure *measures, unsigned measure_count)
{
    g_assert(measure_count <= CALL_TREE_MOST_MEASURES);
    struct call_tree *tree = g_new(struct call_tree, 1);
    *tree = (struct call_tree){
        .measures = measures,
        .measure_count = measure_count,
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .numbers = g_hash_table_new(hash_node, same_node),
        .strings = g_string_chunk_new(STRING_CHUNK_SIZE),
    };
    g_ptr_array_add(tree->nodes, g_new0(struct call_node, 1));
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    if (!tree)
        return;
    g_hash_table_unref(tree->numbers);
    g_ptr_array_unref(tree->nodes);
    g_string_chunk_free(tree->strings);
    g_free(tree);
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const char *name, const char *file,
                         unsigned line)
{
    struct call_node wanted = {
        .name = g_string_chunk_insert_const(tree->strings, name),
        .file = file ? g_string_chunk_insert_const(tree->strings, file) : NULL,
        .line = line,
        .parent = parent,
    };
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(tree->numbers, &wanted));
    if (number != CALL_TREE_ROOT)
        return number;
    struct call_node *node = g_memdup2(&wanted, sizeof wanted);
    number = tree->nodes->len;
    g_ptr_array_add(tree->nodes, node);
    g_hash_table_insert(tree->numbers, node, GUINT_TO_POINTER(number));
    return number;
}

uint32_t call_tree_stack(struct call_tree *tree, const struct call_stack *stack)
{
    if (stack->count == 0)
        return call_tree_child(tree, CALL_TREE_ROOT, UNKNOWN_SITE, NULL, 0);
    uint32_t node = CALL_TREE_ROOT;
    for (size_t i = stack->count; i-- > 0;) {
        const struct frame *frame = &stack->frames[i];
        node = call_tree_child(tree, node, frame_name(frame), frame->file, frame->line);
    }
    return node;
}

void call_tree_add(struct call_tree *tree, uint32_t node, const uint64_t *values)
{
    struct call_node *found = tree->nodes->pdata[node];
    for (unsigned i = 0; i < tree->measure_count; i++)
        found->own[i] += values[i];
}

struct call_tree *call_tree_by_name(const struct call_tree *tree)
{
    struct call_tree *merged = call_tree_new(tree->measures, tree->measure_count);
    g_autofree uint32_t *copy_of = ARRAY_OF(uint32_t, tree->nodes->len);
    for (uint32_t number = 0; number < tree->nodes->len; number++) {
        const struct call_node *node = call_tree_node(tree, number);
        if (number != CALL_TREE_ROOT)
            copy_of[number] = call_tree_child(merged, copy_of[node->parent], node->name, NULL, 0);
        call_tree_add(merged, copy_of[number], node->own);
    }
    return merged;
}
