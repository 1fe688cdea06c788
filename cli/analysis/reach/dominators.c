/* Lengauer and Tarjan's algorithm, with path compression.  The shorter "semi-NCA" variant is quadratic on a
 * shape that heaps often have: a long list whose items are also in a table. */
#include "cli/analysis/reach/dominators.h"

#include "cli/base/array.h"

/* Everything is in ranks. */
struct solver {
    uint32_t *ancestor; /* the parent in the search, until compression shortens the path */
    uint32_t *semi;     /* the semidominator */
    uint32_t *best;     /* the node with the lowest `semi` on the way to `ancestor` */
    uint32_t linked;    /* nodes of this rank and above have been solved */
};

/* Ranks the nodes depth first.  The parents serve as the stack. */
static uint32_t search(const struct graph *graph, uint32_t root, uint32_t *rank, uint32_t *node,
                       uint32_t *parent)
{
    g_autofree uint32_t *next_edge = ARRAY_OF(uint32_t, graph->node_count);
    for (uint32_t i = 0; i < graph->node_count; i++)
        rank[i] = NO_NODE;
    rank[root] = 0;
    node[0] = root;
    parent[0] = NO_NODE;
    next_edge[0] = graph->first_edge[root];

    uint32_t count = 1;
    for (uint32_t current = 0; current != NO_NODE;) {
        if (next_edge[current] == graph->first_edge[node[current] + 1]) {
            current = parent[current];
            continue;
        }
        uint32_t target = graph->targets[next_edge[current]++];
        if (rank[target] != NO_NODE)
            continue;
        rank[target] = count;
        node[count] = target;
        parent[count] = current;
        next_edge[count] = graph->first_edge[target];
        current = count++;
    }
    return count;
}

/* The reached part of the graph, in ranks, with its edges turned round. */
static struct graph *reverse(const struct graph *graph, const uint32_t *rank, uint32_t count)
{
    struct graph *reversed = graph_new(count);
    uint32_t *end = reversed->first_edge;
    for (uint32_t node = 0; node < graph->node_count; node++)
        for (uint32_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++)
            if (rank[node] != NO_NODE)
                end[rank[graph->targets[edge]]]++;
    for (uint32_t i = 1; i <= count; i++)
        end[i] += end[i - 1];

    reversed->node_count = count;
    reversed->edge_capacity = reversed->edge_count = end[count];
    reversed->targets = ARRAY_OF(uint32_t, reversed->edge_count);
    /* Filling each list from its end leaves `first_edge` at its start. */
    for (uint32_t node = 0; node < graph->node_count; node++)
        for (uint32_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++)
            if (rank[node] != NO_NODE)
                reversed->targets[--end[rank[graph->targets[edge]]]] = rank[node];
    return reversed;
}

/* The node with the lowest semidominator among `node` and its solved ancestors.  On the way up each link is
 * turned round, so that the way down needs no stack. */
static uint32_t evaluate(struct solver *solver, uint32_t node)
{
    if (node < solver->linked)
        return node;
    uint32_t *ancestor = solver->ancestor, *best = solver->best;
    uint32_t below = NO_NODE;
    while (ancestor[node] >= solver->linked) {
        uint32_t above = ancestor[node];
        ancestor[node] = below;
        below = node;
        node = above;
    }
    while (below != NO_NODE) {
        uint32_t next = ancestor[below];
        if (solver->semi[best[node]] < solver->semi[best[below]])
            best[below] = best[node];
        ancestor[below] = ancestor[node];
        node = below;
        below = next;
    }
    return best[node];
}

/* Until a node is reached, its entry in `dominator` heads the list of the nodes that it semidominates; those
 * are chained through their own entries, which they do not need until the list is emptied. */
static void solve(struct solver *solver, const struct graph *predecessors, uint32_t *dominator)
{
    uint32_t count = predecessors->node_count, *semi = solver->semi;
    for (uint32_t node = 0; node < count; node++) {
        semi[node] = solver->best[node] = node;
        dominator[node] = NO_NODE;
    }
    for (uint32_t node = count; node-- > 0;) {
        solver->linked = node + 1;
        for (uint32_t waiting = dominator[node], next; waiting != NO_NODE; waiting = next) {
            next = dominator[waiting];
            uint32_t lowest = evaluate(solver, waiting);
            dominator[waiting] = semi[lowest] < node ? lowest : node;
        }
        for (uint32_t edge = predecessors->first_edge[node]; edge < predecessors->first_edge[node + 1];
             edge++) {
            uint32_t lowest = evaluate(solver, predecessors->targets[edge]);
            semi[node] = MIN(semi[node], semi[lowest]);
        }
        dominator[node] = dominator[semi[node]];
        dominator[semi[node]] = node;
    }
    dominator[0] = 0;
    for (uint32_t node = 1; node < count; node++)
        if (dominator[node] != semi[node])
            dominator[node] = dominator[dominator[node]];
}

struct dominators dominators_find(struct graph *graph, uint32_t root)
{
    struct dominators result = {.node = ARRAY_OF(uint32_t, graph->node_count)};
    g_autofree uint32_t *parent = ARRAY_OF(uint32_t, graph->node_count);
    uint32_t *rank = ARRAY_OF(uint32_t, graph->node_count);
    result.count = search(graph, root, rank, result.node, parent);
    struct graph *predecessors = reverse(graph, rank, result.count);
    g_free(rank);
    graph_free(graph);

    g_autofree uint32_t *semi = ARRAY_OF(uint32_t, result.count);
    g_autofree uint32_t *best = ARRAY_OF(uint32_t, result.count);
    result.dominator = ARRAY_OF(uint32_t, result.count);
    solve(&(struct solver){.ancestor = parent, .semi = semi, .best = best}, predecessors, result.dominator);
    graph_free(predecessors);
    return result;
}

void dominators_clear(struct dominators *dominators)
{
    g_free(dominators->node);
    g_free(dominators->dominator);
    *dominators = (struct dominators){0};
}
