#include "cli/heaps/heap.h"

#include "cli/target/target.h"

const struct heap_region *heap_region_at(const struct heap_model *heap, uint64_t address)
{
    return RANGE_AT(heap->regions, struct heap_region, address);
}

bool heap_residency(const struct heap_model *heap, struct heap_residency *resident)
{
    const struct target *target = heap->target;
    if (!target->knows_residency || !target->complete)
        return false;
    *resident = (struct heap_residency){0};
    for (guint i = 0; i < heap->owned->len; i++) {
        const struct range *range = &g_array_index(heap->owned, struct range, i);
        resident->heap += target_resident_bytes(target, range->start, range->end);
    }
    for (size_t i = 0; i < target->segment_count; i++)
        resident->other += target_resident_bytes(target, target->segments[i].start, target->segments[i].end);
    resident->other -= MIN(resident->other, resident->heap);
    return true;
}
