/* One region of a heap as a fixed number of tiles: how full each is, and where the damage lies. */
#pragma once

#include "cli/heaps/heap.h"

enum { MOST_TILES = 512 };

struct tile {
    uint64_t live; /* bytes */
    bool resident, missing, corrupt;
};

/* It ends with the last tile that has anything in it, since most of a region may be only reserved. */
struct heap_map {
    uint64_t start, tile_size;
    size_t count;
    struct tile tiles[MOST_TILES];
};

void heap_map_draw(const struct heap_model *heap, const struct heap_region *region, struct heap_map *map);

/* The regions worth a map, as a list that borrows them: damaged ones first, then heaps, the fullest first. */
GPtrArray *heap_map_regions(const struct heap_model *heap);
