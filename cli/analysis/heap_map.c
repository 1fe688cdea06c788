#include "cli/analysis/heap_map.h"

#include "cli/base/order.h"
#include "cli/target/target.h"

static uint64_t damage_address(const struct heap_model *heap, size_t index)
{
    const struct finding *finding = &g_array_index(heap->findings, struct heap_finding, index).record;
    return finding->kind == FINDING_LEAK ? 0 : finding->address;
}

static uint64_t used_end(const struct heap_model *heap, const struct heap_region *region)
{
    uint64_t used = region->start + 1;
    for (uint64_t start = region->start, end; target_next_data(heap->target, &start, &end, region->end);
         start = end)
        used = end;
    uint32_t last = blocks_at_or_below(&heap->blocks, region->end - 1);
    if (last != NO_BLOCK && blocks_is_live(&heap->blocks, last))
        used = MAX(used, heap->blocks.addresses[last] + blocks_size(&heap->blocks, last));
    for (size_t i = 0; i < heap->findings->len; i++)
        if (damage_address(heap, i) < region->end)
            used = MAX(used, damage_address(heap, i) + 1);
    return target_is_missing(heap->target, region->start, region->end) ? region->end : MIN(used, region->end);
}

static void add_live(struct heap_map *map, uint64_t start, uint64_t end)
{
    for (uint64_t index = start / map->tile_size; index < map->count && start < end; index++) {
        uint64_t part = MIN(end - start, map->tile_size - start % map->tile_size);
        map->tiles[index].live += part;
        start += part;
    }
}

void heap_map_draw(const struct heap_model *heap, const struct heap_region *region, struct heap_map *map)
{
    uint64_t end = used_end(heap, region), length = end - region->start;
    *map = (struct heap_map){.start = region->start, .tile_size = (length - 1) / MOST_TILES + 1};
    map->count = (length - 1) / map->tile_size + 1;
    for (size_t i = 0; i < map->count; i++) {
        uint64_t from = map->start + i * map->tile_size, to = from + MIN(map->tile_size, end - from);
        map->tiles[i].resident = target_resident_bytes(heap->target, from, to) > 0;
        map->tiles[i].missing = target_is_missing(heap->target, from, to);
    }

    const struct blocks *blocks = &heap->blocks;
    uint32_t block = blocks_at_or_below(blocks, map->start);
    for (block = block == NO_BLOCK ? 0 : block; block < blocks->count && blocks->addresses[block] < end;
         block++) {
        uint64_t offset = blocks->addresses[block] - map->start;
        if (blocks->addresses[block] >= map->start && blocks_is_live(blocks, block))
            add_live(map, offset, offset + blocks_size(blocks, block));
    }
    for (size_t i = 0; i < heap->findings->len; i++)
        if (damage_address(heap, i) - map->start < length)
            map->tiles[(damage_address(heap, i) - map->start) / map->tile_size].corrupt = true;
}

static int most_telling_first(const void *left, const void *right, void *damaged)
{
    const struct heap_region *a = *(struct heap_region *const *)left,
                             *b = *(struct heap_region *const *)right;
    int by_damage = g_hash_table_contains(damaged, b) - g_hash_table_contains(damaged, a);
    uint64_t a_held = heap_held(&a->accounts), b_held = heap_held(&b->accounts);
    return by_damage != 0 ? by_damage : COMPARE(b_held, a_held);
}

GPtrArray *heap_map_regions(const struct heap_model *heap)
{
    g_autoptr(GHashTable) damaged = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < heap->findings->len; i++)
        g_hash_table_add(damaged, (void *)heap_region_at(heap, damage_address(heap, i)));
    GPtrArray *regions = g_ptr_array_new();
    for (size_t i = 0; i < heap->regions->len; i++) {
        struct heap_region *region = &g_array_index(heap->regions, struct heap_region, i);
        if (region->start < region->end &&
            (region->kind == REGION_HEAP || g_hash_table_contains(damaged, region)))
            g_ptr_array_add(regions, region);
    }
    g_ptr_array_sort_with_data(regions, most_telling_first, damaged);
    return regions;
}
