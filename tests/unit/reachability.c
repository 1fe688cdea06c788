/* Marking and dominators against their definitions, on seeded random graphs and on very deep ones. */
#include "cli/analysis/reach/dominators.h"
#include "libmcheck/format/mark.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SEEDS = 2000, MOST_NODES = 40, ROOT = 0, BASE = 0x10000, STRIDE = 64, BLOCK_SIZE = 40 };
enum { DEEP = 2000000 };

/* Sparse or dense, with self-loops, repeated edges, cycles and parts that the root does not reach. */
static struct graph *random_graph(uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    int count = g_rand_int_range(random, 1, MOST_NODES + 1);
    int most_edges = g_rand_int_range(random, 1, 6), reach = g_rand_int_range(random, 2, MOST_NODES);
    struct graph *graph = graph_new(count);
    for (int node = 0; node < count; node++) {
        for (int edges = g_rand_int_range(random, 0, most_edges + 1); edges > 0; edges--)
            graph_add_edge(graph,
                           (node + MOST_NODES * count + g_rand_int_range(random, -reach, reach)) % count);
        graph_end_node(graph);
    }
    return graph;
}

static uint64_t bit(uint32_t node)
{
    return (uint64_t)1 << node;
}

/* The set of nodes that `start` leads to without passing through those in `removed`. */
static uint64_t reached(const struct graph *graph, uint32_t start, uint64_t removed)
{
    uint64_t set = bit(start) & ~removed;
    for (uint64_t before = 0; before != set;) {
        before = set;
        for (uint32_t node = 0; node < graph->node_count; node++)
            for (uint32_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++)
                if (set & bit(node))
                    set |= bit(graph->targets[edge]) & ~removed;
    }
    return set;
}

static uint32_t find_block(void *context, uint64_t address)
{
    return (address - BASE) % STRIDE < BLOCK_SIZE ? (address - BASE) / STRIDE : MARK_NO_BLOCK;
}

/* Each edge is an interior pointer, among words that point between blocks and outside the heap. */
static void scan_block(struct marker *marker, uint32_t block)
{
    const struct graph *graph = marker->context;
    for (uint32_t edge = graph->first_edge[block]; edge < graph->first_edge[block + 1]; edge++) {
        uint64_t words[] = {0, BASE + (uint64_t)graph->targets[edge] * STRIDE + edge % BLOCK_SIZE,
                            BASE + BLOCK_SIZE, BASE - STRIDE, marker->highest + 1};
        mark_bytes(marker, 0, words, sizeof words);
    }
}

static void scan_roots(struct marker *marker)
{
    mark_block(marker, ROOT);
}

static struct block_origin block_origin(void *context, uint32_t block)
{
    return (struct block_origin){BLOCK_SIZE, block % 3};
}

/* `holders` has an element for each node. */
static uint8_t *mark_graph(struct graph *graph, uint32_t *holders)
{
    g_autofree uint8_t *referrers = g_new0(uint8_t, graph->node_count);
    g_autofree uint32_t *pending = g_new(uint32_t, graph->node_count);
    struct marker marker = {.count = graph->node_count,
                            .context = graph,
                            .find = find_block,
                            .origin = block_origin,
                            .scan = scan_block,
                            .scan_roots = scan_roots,
                            .marks = g_new0(uint8_t, graph->node_count),
                            .pending = pending,
                            .holders = holders,
                            .referrers = referrers};
    mark_add_range(&marker, BASE, BASE + (uint64_t)graph->node_count * STRIDE - 1);
    mark_reachable(&marker);
    mark_leaks(&marker, POINTERS_ALL);
    return marker.marks;
}

/* Of a cycle that no other lost block leads to, any one block may be the direct leak, so `marks` has a say.
 */
static enum mark naive_mark(const struct graph *graph, uint32_t node, const uint8_t *marks)
{
    if (reached(graph, ROOT, 0) & bit(node))
        return MARK_REACHABLE;
    for (uint32_t other = 0; other < graph->node_count; other++)
        if (other != node && (reached(graph, other, 0) & bit(node)) &&
            (marks[other] == MARK_DIRECT || !(reached(graph, node, 0) & bit(other))))
            return MARK_INDIRECT;
    return MARK_DIRECT;
}

static bool has_edge(const struct graph *graph, uint32_t from, uint32_t to)
{
    for (uint32_t edge = graph->first_edge[from]; edge < graph->first_edge[from + 1]; edge++)
        if (graph->targets[edge] == to)
            return true;
    return false;
}

static bool holders_lead_to_a_direct_leak(const struct graph *graph, uint32_t node, const uint8_t *marks,
                                          const uint32_t *holders)
{
    for (int steps = 0; marks[node] == MARK_INDIRECT; node = holders[node])
        if (++steps > MOST_NODES || !has_edge(graph, holders[node], node))
            return false;
    return marks[node] == MARK_DIRECT;
}

static void marks_agree_with_the_definition(void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        struct graph *graph = random_graph(seed);
        uint32_t holders[MOST_NODES] = {0};
        g_autofree uint8_t *marks = mark_graph(graph, holders);
        for (uint32_t node = 0; node < graph->node_count; node++) {
            if (marks[node] != naive_mark(graph, node, marks))
                fail_msg("seed %u: node %u has mark %u", seed, node, marks[node]);
            if (marks[node] == MARK_INDIRECT && !holders_lead_to_a_direct_leak(graph, node, marks, holders))
                fail_msg("seed %u: node %u has a wrong holder", seed, node);
        }
        graph_free(graph);
    }
}

static void dominators_agree_with_the_definition(void **state)
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        struct graph *graph = random_graph(seed);
        uint64_t all = reached(graph, ROOT, 0), dominated[MOST_NODES] = {0};
        struct dominators tree = dominators_find(random_graph(seed), ROOT);
        for (uint32_t rank = tree.count; rank-- > 0;) {
            uint32_t node = tree.node[rank];
            dominated[node] |= bit(node);
            dominated[tree.node[tree.dominator[rank]]] |= dominated[node];
        }
        for (uint32_t node = 0; node < graph->node_count; node++)
            if (dominated[node] != (all & ~reached(graph, ROOT, bit(node))))
                fail_msg("seed %u: node %u dominates the wrong set", seed, node);
        dominators_clear(&tree);
        graph_free(graph);
    }
}

/* Nodes 1 to DEEP are a doubly linked list.  Each holds an item, and the root holds every item too. */
static struct graph *indexed_list(void)
{
    struct graph *graph = graph_new(2 * DEEP + 1);
    graph_add_edge(graph, 1);
    for (uint32_t node = 1; node <= DEEP; node++)
        graph_add_edge(graph, DEEP + node);
    graph_end_node(graph);
    for (uint32_t node = 1; node <= 2 * DEEP; node++) {
        if (node <= DEEP) {
            graph_add_edge(graph, MIN(node + 1, DEEP));
            graph_add_edge(graph, MAX(node - 1, 1));
            graph_add_edge(graph, DEEP + node);
        }
        graph_end_node(graph);
    }
    return graph;
}

static void a_long_list_needs_no_stack_and_no_quadratic_time(void **state)
{
    struct graph *graph = indexed_list();
    g_autofree uint32_t *holders = g_new0(uint32_t, graph->node_count);
    g_autofree uint8_t *marks = mark_graph(graph, holders);
    struct dominators tree = dominators_find(graph, ROOT);
    assert_int_equal(tree.count, 2 * DEEP + 1);
    for (uint32_t rank = 1; rank < tree.count; rank++) {
        uint32_t node = tree.node[rank];
        assert_int_equal(marks[node], MARK_REACHABLE);
        assert_int_equal(tree.node[tree.dominator[rank]], node <= DEEP ? node - 1 : ROOT);
    }
    dominators_clear(&tree);
}

static uint32_t find_only_block(void *context, uint64_t address)
{
    return address - *(uint64_t *)context < BLOCK_SIZE ? 0 : MARK_NO_BLOCK;
}

static bool is_found(uint64_t block, uint64_t address, size_t length, size_t offset, char fill)
{
    uint8_t mark = MARK_UNSEEN;
    uint32_t pending;
    struct marker marker = {.count = 1, .context = &block, .find = find_only_block, .marks = &mark};
    marker.pending = &pending;
    marker.seeking = POINTERS_ALL;
    mark_add_range(&marker, block, block + BLOCK_SIZE);
    g_autofree char *bytes = memset(g_malloc(length), fill, length);
    memcpy(bytes + offset, &block, sizeof block);
    mark_bytes(&marker, address, bytes, length);
    return mark == MARK_REACHABLE;
}

static void a_pointer_is_found_at_every_offset(void **state)
{
    const uint64_t blocks[] = {BASE, 0x55aabbccdd00, 0x7ffffffffff0, 0xffffa0001000};
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        for (uint64_t address = 0; address < 8; address++)
            for (size_t length = 8; length < 48; length++)
                for (size_t offset = 0; offset + 8 <= length; offset++)
                    assert_true(is_found(blocks[i], address, length, offset, 0) &&
                                is_found(blocks[i], address, length, offset, 'x'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_agree_with_the_definition),
        cmocka_unit_test(a_pointer_is_found_at_every_offset),
        cmocka_unit_test(dominators_agree_with_the_definition),
        cmocka_unit_test(a_long_list_needs_no_stack_and_no_quadratic_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
