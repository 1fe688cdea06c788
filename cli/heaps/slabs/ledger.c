#include "cli/heaps/slabs/ledger.h"

void ledger_add_region(struct heap_model *heap, const struct heap_region *region)
{
    GArray *regions = heap->regions;
    struct heap_region *last =
        regions->len > 0 ? &g_array_index(regions, struct heap_region, regions->len - 1) : NULL;
    if (last && last->end == region->start && last->arena == region->arena && last->kind == REGION_HEAP &&
        region->kind == REGION_HEAP) {
        last->end = region->end;
        heap_accounts_add(&last->accounts, &region->accounts);
    } else {
        g_array_append_vals(regions, region, 1);
    }
}

void ledger_add_class(struct heap_model *heap, uint64_t size, const struct heap_accounts *accounts)
{
    GArray *classes = heap->classes;
    guint low = 0, high = classes->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(classes, struct heap_class, middle).size < size)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == classes->len || g_array_index(classes, struct heap_class, low).size != size)
        g_array_insert_vals(classes, low, &(struct heap_class){.size = size}, 1);
    heap_accounts_add(&g_array_index(classes, struct heap_class, low).accounts, accounts);
}

uint64_t ledger_large_class(uint64_t size)
{
    return UINT64_C(1) << g_bit_storage(MAX(size, 2) - 1);
}

void ledger_check_present(struct heap_model *heap, uint64_t start, uint64_t end)
{
    if (target_is_missing(heap->target, start, end))
        heap_add_gap(heap, "The contents of some blocks are not in the core.");
}
