/* A directed graph in two flat arrays, at four bytes a node and four an edge.  Nodes are numbered from 0, and
 * are added in that order, each with all of its edges. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_NODE UINT32_MAX

struct graph {
    uint32_t node_count, edge_count;
    uint32_t *first_edge; /* node n's edges are targets[first_edge[n]] up to targets[first_edge[n + 1]] */
    uint32_t *targets;
    size_t edge_capacity;
    bool overflowed; /* edges were dropped, because their count would not fit in 32 bits */
};

/* An empty graph, with room for `most_nodes`, which is below NO_NODE. */
struct graph *graph_new(uint32_t most_nodes);
void graph_free(struct graph *graph);

/* Adds an edge from the node that is being built, which is number `node_count`. */
void graph_add_edge(struct graph *graph, uint32_t target);
void graph_end_node(struct graph *graph);
