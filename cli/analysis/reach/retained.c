#include "cli/analysis/reach/retained.h"

#include "cli/analysis/reach/dominators.h"
#include "cli/analysis/reach/holders.h"
#include "cli/analysis/reach/reachability.h"
#include "cli/base/array.h"
#include "cli/base/order.h"
#include "cli/base/progress.h"

#include <inttypes.h>

enum { DEEPEST_TYPE_PATH = 24, STEP_CACHE_SIZE = 4093 };

/* The graph has a node for each block, and after them one that stands for all the roots. */
struct retention {
    struct survey *survey;
    const struct blocks *blocks;
    uint8_t *marks;
    struct dominators tree;
    struct holders holders; /* of the blocks that no other dominates */
    uint64_t *bytes;        /* retained, by rank */
    uint32_t *counts;
};

/* A leak's pointers into the reachable heap keep nothing alive, so they are not edges. */
static void add_edges(struct graph *graph, const struct retention *retention, const memory_word *words,
                      size_t count, bool reachable)
{
    uint32_t previous = NO_BLOCK;
    for (size_t i = 0; i < count; i++) {
        uint32_t target = pointer_target(retention->blocks, words[i]);
        if (target == NO_BLOCK || target == previous || target == graph->node_count)
            continue;
        if (retention->marks[target] == (reachable ? MARK_REACHABLE : MARK_INDIRECT))
            graph_add_edge(graph, target);
        previous = target;
    }
}

static struct graph *build_graph(const struct retention *retention)
{
    const struct blocks *blocks = retention->blocks;
    g_auto(Progress) progress = progress_start("Finding dominators", blocks->count);
    struct graph *graph = graph_new(blocks->count + 1);
    struct word_runs runs = {.target = retention->survey->heap->target};
    for (uint32_t block = 0; block < blocks->count; block++) {
        if (block % BLOCKS_A_STEP == 0)
            progress_update(&progress, block);
        if (retention->marks[block] != MARK_IGNORED)
            for (word_runs_over_block(&runs, blocks, block); word_runs_next(&runs);)
                add_edges(graph, retention, runs.words, runs.count,
                          retention->marks[block] == MARK_REACHABLE);
        graph_end_node(graph);
    }
    for (size_t i = 0; i < retention->survey->roots->len; i++) {
        const struct root_run *run = &g_array_index(retention->survey->roots, struct root_run, i);
        add_edges(graph, retention, run->words, run->count, true);
    }
    for (uint32_t block = 0; block < blocks->count; block++)
        if (retention->marks[block] == MARK_DIRECT)
            graph_add_edge(graph, block);
    graph_end_node(graph);
    return graph;
}

static void add_up(struct retention *retention)
{
    const struct dominators *tree = &retention->tree;
    for (uint32_t rank = tree->count - 1; rank > 0; rank--) {
        retention->bytes[rank] += blocks_size(retention->blocks, tree->node[rank]);
        retention->counts[rank]++;
        retention->bytes[tree->dominator[rank]] += retention->bytes[rank];
        retention->counts[tree->dominator[rank]] += retention->counts[rank];
    }
}

static const char *name_lost_block(const struct retention *retention, uint32_t block)
{
    const uint32_t *contexts = retention->blocks->contexts;
    if (contexts && contexts[block] != 0)
        return survey_context_name(retention->survey, contexts[block]);
    return g_intern_static_string(roots_are_complete(retention->survey->heap) ? "(leaked)"
                                                                              : "(no known root)");
}

/* Following pointers takes another pass over the heap.  It is needed if some block has no root of its own, or
 * if more than a trifle is charged to a root that may be a stale word on a stack. */
static bool needs_following(const struct retention *retention)
{
    enum { TRIFLE = 100 }; /* as a fraction of the heap */
    const struct dominators *tree = &retention->tree;
    uint64_t doubtful = 0;
    for (uint32_t rank = 1; rank < tree->count; rank++) {
        uint32_t block = tree->node[rank];
        if (tree->dominator[rank] != 0 || retention->marks[block] != MARK_REACHABLE)
            continue;
        if (!retention->holders.names[block])
            return true;
        doubtful += retention->holders.is_global[block] ? 0 : retention->bytes[rank];
    }
    return doubtful > retention->bytes[0] / TRIFLE;
}

static void find_holders(struct retention *retention)
{
    retention->holders = holders_find(retention->survey, false);
    if (needs_following(retention)) {
        holders_clear(&retention->holders);
        retention->holders = holders_find(retention->survey, true);
    }
    for (uint32_t block = 0; block < retention->blocks->count; block++)
        if (retention->marks[block] == MARK_DIRECT || retention->marks[block] == MARK_INDIRECT)
            retention->holders.names[block] = name_lost_block(retention, block);
}

/* Where a type recurs, as in a list or a tree, the path goes back to its first appearance. */
static uint32_t step_down(struct call_tree *tree, uint32_t parent, const char *type)
{
    unsigned depth = 0;
    for (uint32_t node = parent; node != CALL_TREE_ROOT; node = call_tree_node(tree, node)->parent, depth++)
        if (call_tree_node(tree, node)->parent != CALL_TREE_ROOT &&
            g_strcmp0(call_tree_node(tree, node)->name, type) == 0)
            return node;
    return depth < DEEPEST_TYPE_PATH ? call_tree_child(tree, parent, type, NULL, 0) : parent;
}

static const char *label_of(struct survey *survey, uint32_t block)
{
    const char *type = types_name(survey->types, block);
    uint32_t site = blocks_site(&survey->heap->blocks, block);
    return site != 0 && type_is_unknown(type) ? sites_name(survey->sites, site) : type;
}

static void fill_tree(const struct retention *retention, struct call_tree *types)
{
    const struct dominators *tree = &retention->tree;
    g_auto(Progress) progress = progress_start("Naming blocks", tree->count);
    g_autofree uint32_t *node_of = ARRAY_OF(uint32_t, tree->count);
    struct step {
        const char *type;
        uint32_t parent, node;
    };
    g_autofree struct step *steps = ARRAY_OF(struct step, STEP_CACHE_SIZE);
    for (uint32_t rank = 1; rank < tree->count; rank++) {
        if (rank % BLOCKS_A_STEP == 0)
            progress_update(&progress, rank);
        uint32_t block = tree->node[rank];
        uint32_t parent =
            tree->dominator[rank] != 0
                ? node_of[tree->dominator[rank]]
                : call_tree_child(types, CALL_TREE_ROOT, retention->holders.names[block], NULL, 0);
        const char *type = label_of(retention->survey, block);
        struct step *step = &steps[(GPOINTER_TO_SIZE(type) + parent) % STEP_CACHE_SIZE];
        if (step->type != type || step->parent != parent)
            *step = (struct step){type, parent, step_down(types, parent, type)};
        node_of[rank] = step->node;
        call_tree_add(
            types, step->node,
            (uint64_t[]){[MEASURE_BLOCKS] = 1, [MEASURE_BYTES] = blocks_size(retention->blocks, block)});
    }
}

static int largest_first(const void *left, const void *right, void *bytes_by_rank)
{
    const uint64_t *bytes = bytes_by_rank;
    uint64_t a = bytes[*(const uint32_t *)left], b = bytes[*(const uint32_t *)right];
    return COMPARE(b, a);
}

/* The ranks of the `limit` largest blocks that no other dominates, or a few more; and how many exist. */
static GArray *largest_tops(const struct retention *retention, size_t limit, uint64_t *count)
{
    GArray *ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint64_t least = 0;
    for (uint32_t rank = 1; rank < retention->tree.count; rank++) {
        if (retention->tree.dominator[rank] != 0)
            continue;
        ++*count;
        if (retention->bytes[rank] >= least)
            g_array_append_val(ranks, rank);
        if (limit > 0 && ranks->len / 2 > limit) {
            g_array_sort_with_data(ranks, largest_first, retention->bytes);
            g_array_set_size(ranks, (guint)limit);
            least = retention->bytes[g_array_index(ranks, uint32_t, limit - 1)] + 1;
        }
    }
    return ranks;
}

static struct rows *rows_by_block(const struct retention *retention, size_t limit)
{
    struct survey *survey = retention->survey;
    uint64_t count = 0;
    g_autoptr(GArray) ranks = largest_tops(retention, limit, &count);
    struct rows *rows = rows_new();
    for (size_t i = 0; i < ranks->len; i++) {
        uint32_t rank = g_array_index(ranks, uint32_t, i), block = retention->tree.node[rank];
        g_autofree char *key = g_strdup_printf("0x%" PRIx64, retention->blocks->addresses[block]);
        struct row *row = rows_add(rows, key, retention->counts[rank], (int64_t)retention->bytes[rank]);
        row->sample = retention->blocks->addresses[block];
        row->shared = retention->holders.is_shared[block] ? retention->bytes[rank] : 0;
        row->type = types_name(survey->types, block);
        row->holder = retention->holders.names[block];
        row->stack = call_stack_copy(sites_stack(survey->sites, blocks_site(retention->blocks, block)));
    }
    rows->blocks = retention->counts[0];
    rows->bytes = (int64_t)retention->bytes[0];
    rows->omitted = count - ranks->len;
    return rows;
}

static struct rows *rows_by_root(const struct retention *retention)
{
    struct rows *rows = rows_new();
    for (uint32_t rank = 1; rank < retention->tree.count; rank++) {
        if (retention->tree.dominator[rank] != 0)
            continue;
        uint32_t block = retention->tree.node[rank];
        struct row *row = rows_add(rows, retention->holders.names[block], retention->counts[rank],
                                   (int64_t)retention->bytes[rank]);
        row->shared += retention->holders.is_shared[block] ? retention->bytes[rank] : 0;
        /* The sample is the last block that at least doubled the row. */
        if (retention->bytes[rank] >= (uint64_t)row->bytes / 2)
            row->sample = retention->blocks->addresses[block];
    }
    return rows;
}

struct rows *retained_rows(struct survey *survey, const struct group_request *request, GError **error)
{
    g_autofree uint8_t *marks = reachability_mark(survey, NULL);
    struct retention retention = {.survey = survey, .blocks = &survey->heap->blocks, .marks = marks};
    struct graph *graph = build_graph(&retention);
    if (graph->overflowed) {
        graph_free(graph);
        fail(error, "%s holds more than 4 billion pointers; try --by type", survey->heap->target->name);
        return NULL;
    }
    retention.tree = dominators_find(graph, retention.blocks->count);
    retention.bytes = ARRAY_OF(uint64_t, retention.tree.count);
    retention.counts = ARRAY_OF(uint32_t, retention.tree.count);
    add_up(&retention);
    find_holders(&retention);

    if (request->tree)
        fill_tree(&retention, request->tree);
    struct rows *rows =
        request->by == BY_ROOT ? rows_by_root(&retention) : rows_by_block(&retention, request->limit);
    g_free(retention.counts);
    g_free(retention.bytes);
    holders_clear(&retention.holders);
    dominators_clear(&retention.tree);
    return rows;
}
