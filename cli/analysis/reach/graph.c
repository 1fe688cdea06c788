#include "cli/analysis/reach/graph.h"

#include "cli/base/array.h"

enum { FIRST_EDGE_CAPACITY = 1024 };

struct graph *graph_new(uint32_t most_nodes)
{
    struct graph *graph = g_new0(struct graph, 1);
    graph->first_edge = ARRAY_OF(uint32_t, (size_t)most_nodes + 1);
    return graph;
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    g_free(graph->first_edge);
    g_free(graph->targets);
    g_free(graph);
}

void graph_add_edge(struct graph *graph, uint32_t target)
{
    if (graph->edge_count == UINT32_MAX) {
        graph->overflowed = true;
        return;
    }
    if (graph->edge_count == graph->edge_capacity) {
        graph->edge_capacity = MAX(2 * graph->edge_capacity, FIRST_EDGE_CAPACITY);
        graph->targets = g_renew(uint32_t, graph->targets, graph->edge_capacity);
    }
    graph->targets[graph->edge_count++] = target;
}

void graph_end_node(struct graph *graph)
{
    graph->first_edge[++graph->node_count] = graph->edge_count;
}
