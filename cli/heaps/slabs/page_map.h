/* A radix tree of two or three levels from page numbers to entries, which is how jemalloc and tcmalloc both
 * find the record of an address.  The root is an array of pointers among a module's variables. */
#pragma once

#include "cli/heaps/reader.h"

struct page_map {
    uint64_t root; /* its address */
    unsigned page_shift, leaf_bits;
    unsigned node_bits;   /* of the level between the root and the leaves, or 0 if there is none */
    unsigned entry_words; /* the first of them is 0 for a page that has no record */
};

static inline uint64_t page_map_leaf_size(const struct page_map *map)
{
    return map->entry_words * sizeof(uint64_t) << map->leaf_bits;
}

static inline uint64_t page_map_node_size(const struct page_map *map)
{
    return sizeof(uint64_t) << map->node_bits;
}

/* Of the part that is for addresses in use on x86-64. */
uint64_t page_map_root_size(const struct page_map *map);

/* Sets `root` so that the variable at `variable` is its pointer for `address`.  False if such a root would
 * not fit into `module`. */
bool page_map_place_root(struct page_map *map, const struct target_module *module, uint64_t variable,
                         uint64_t address);

/* Where the entry for `address` is in the leaf at `leaf`, and where the pointer for it is in a node. */
uint64_t page_map_entry_in(const struct page_map *map, uint64_t leaf, uint64_t address);
uint64_t page_map_pointer_in(const struct page_map *map, uint64_t node, uint64_t address);

/* Returns the address from which the walk goes on: that of a later page, or 0 for the next one. */
typedef uint64_t page_visitor(void *context, uint64_t address, const uint64_t *entry);

enum page_map_state { PAGE_MAP_WHOLE, PAGE_MAP_CUT_OFF, PAGE_MAP_DAMAGED };

/* Visits, in address order, each page that has a record.  Appends the leaves' addresses to `leaves`, if
 * that is not NULL.  The work is bounded by the size of the core. */
enum page_map_state page_map_walk(const struct target *target, const struct page_map *map,
                                  page_visitor *visit, void *context, GArray *leaves);

/* Enters a state other than whole into the heap.  `name` is what the allocator calls the map. */
void report_page_map(struct heap_model *heap, const struct page_map *map, enum page_map_state state,
                     const char *name);
