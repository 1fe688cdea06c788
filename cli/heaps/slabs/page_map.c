#include "cli/heaps/slabs/page_map.h"

#include "cli/heaps/slabs/records.h"

struct walk {
    const struct target *target;
    const struct page_map *map;
    page_visitor *visit;
    void *context;
    GArray *leaves;
    uint64_t next;       /* pages below this address are passed over */
    uint64_t bytes_left; /* the nodes and leaves of a true tree do not overlap, so they fit into the core */
    enum page_map_state state;
};

static unsigned leaf_shift(const struct page_map *map)
{
    return map->page_shift + map->leaf_bits;
}

uint64_t page_map_root_size(const struct page_map *map)
{
    return (ADDRESS_LIMIT >> (leaf_shift(map) + map->node_bits)) * sizeof(uint64_t);
}

bool page_map_place_root(struct page_map *map, const struct target_module *module, uint64_t variable,
                         uint64_t address)
{
    uint64_t offset = (address >> (leaf_shift(map) + map->node_bits)) * sizeof(uint64_t);
    if (address >= ADDRESS_LIMIT || offset > variable - module->start ||
        page_map_root_size(map) > module->end - (variable - offset))
        return false;
    map->root = variable - offset;
    return true;
}

uint64_t page_map_entry_in(const struct page_map *map, uint64_t leaf, uint64_t address)
{
    return leaf +
           (address >> map->page_shift) * map->entry_words * sizeof(uint64_t) % page_map_leaf_size(map);
}

uint64_t page_map_pointer_in(const struct page_map *map, uint64_t node, uint64_t address)
{
    return node + (address >> leaf_shift(map)) * sizeof(uint64_t) % page_map_node_size(map);
}

static const uint64_t *open_level(struct walk *walk, uint64_t address, uint64_t size)
{
    const uint64_t *words = record_at(walk->target, address, size);
    if (words && size <= walk->bytes_left) {
        walk->bytes_left -= size;
        return words;
    }
    walk->state = MAX(walk->state, walk->target->complete ? PAGE_MAP_DAMAGED : PAGE_MAP_CUT_OFF);
    return NULL;
}

/* The leaf is for the pages from `base` on. */
static void walk_leaf(struct walk *walk, uint64_t leaf, uint64_t base)
{
    const struct page_map *map = walk->map;
    uint64_t size = page_map_leaf_size(map), entry_size = map->entry_words * sizeof(uint64_t);
    const uint64_t *words = open_level(walk, leaf, size);
    if (words && walk->leaves)
        g_array_append_val(walk->leaves, leaf);
    for (uint64_t at = leaf, end; words && target_next_data(walk->target, &at, &end, leaf + size); at = end) {
        uint64_t last = (end - leaf) / entry_size;
        for (uint64_t index = (at - leaf) / entry_size; index < last; index++) {
            uint64_t address = base + (index << map->page_shift);
            const uint64_t *entry = words + index * map->entry_words;
            if (address >= walk->next && *entry != 0)
                walk->next = walk->visit(walk->context, address, entry);
        }
    }
}

/* Each of the pointers at [start, start + size) is for 2 to the `shift` bytes, from `base` on. */
static void walk_pointers(struct walk *walk, uint64_t start, uint64_t size, uint64_t base, unsigned shift)
{
    const struct page_map *map = walk->map;
    for (uint64_t at = start, end; target_next_data(walk->target, &at, &end, start + size); at = end) {
        const uint64_t *pointers = record_at(walk->target, at, end - at);
        for (size_t i = 0; pointers && i < (end - at) / sizeof *pointers; i++) {
            uint64_t first = base + (((at - start) / sizeof *pointers + i) << shift);
            if (pointers[i] == 0)
                continue;
            if (shift == leaf_shift(map))
                walk_leaf(walk, pointers[i], first);
            else if (open_level(walk, pointers[i], page_map_node_size(map)))
                walk_pointers(walk, pointers[i], page_map_node_size(map), first, leaf_shift(map));
        }
    }
}

enum page_map_state page_map_walk(const struct target *target, const struct page_map *map,
                                  page_visitor *visit, void *context, GArray *leaves)
{
    struct walk walk = {target, map, visit, context, leaves, .state = PAGE_MAP_WHOLE};
    for (size_t i = 0; i < target->segment_count; i++)
        walk.bytes_left += target->segments[i].present;
    if (target_is_missing(target, map->root, map->root + page_map_root_size(map)))
        walk.state = PAGE_MAP_CUT_OFF;
    walk_pointers(&walk, map->root, page_map_root_size(map), 0, leaf_shift(map) + map->node_bits);
    return walk.state;
}

void report_page_map(struct heap_model *heap, const struct page_map *map, enum page_map_state state,
                     const char *name)
{
    if (state == PAGE_MAP_CUT_OFF)
        note_missing_records(heap);
    if (state == PAGE_MAP_DAMAGED) {
        report_bad_record(heap, map->root, NO_ARENA, name, "It points to memory that cannot be part of it.");
        heap_add_gap(heap, "Blocks that the damaged %s does not lead to are left out.", name);
    }
}
