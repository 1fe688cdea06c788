#include "libmcheck/arena/locate.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/arena/span.h"
#include "libmcheck/pages/page_map.h"
#include "libmcheck/rt/bitmap.h"
#include "libmcheck/rt/probe.h"

static struct heap *heap_around(const struct arena *arena, const void *address)
{
    for (unsigned kind = 0; kind < HEAP_KINDS; kind++)
        for (struct heap *heap = arena->record.heaps[kind]; heap; heap = heap->next)
            if ((uintptr_t)address - (uintptr_t)heap < heap->length)
                return heap;
    return NULL;
}

void place_lock(const void *address, struct place *place)
{
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena)) {
        arena_lock(arena);
        struct heap *heap = heap_around(arena, address);
        if (heap) {
            bool in_granules = (uintptr_t)address - (uintptr_t)heap->data < (size_t)heap->committed * GRANULE;
            *place = (struct place){arena, heap, in_granules, in_granules ? page_map_find(address) : NULL};
            return;
        }
        arena_unlock(arena);
    }
    lock_rank(RANK_MAPPED);
    *place = (struct place){.span = mapped_around(address)};
}

void place_unlock(struct place *place)
{
    if (place->arena)
        arena_unlock(place->arena);
    else
        unlock_rank(RANK_MAPPED);
}

struct span *place_nearest_span(const struct place *place, const void *address)
{
    const struct heap *heap = place->heap;
    if (place->span || !heap || heap->used_granules == 0)
        return place->span;
    size_t granule = min_size(excess_over((uintptr_t)address, (uintptr_t)heap->data) / GRANULE, heap->top);
    size_t end = bitmap_end_of_last(heap->used_map, granule, true);
    return page_map_find(
        heap_granule(heap, end > 0 ? end - 1 : bitmap_next(heap->used_map, 0, heap->top, true)));
}

/* Its blocks are kept from the hot free, which would put them in a magazine to be used again. */
static void mark_corrupt(struct heap *heap)
{
    __atomic_store_n(&heap->corrupt, true, __ATOMIC_RELAXED);
    for (size_t granule = 0; granule < heap->top; granule++)
        if (heap->span_at[granule] != 0)
            span_leave_hot_path((struct span *)((char *)heap + heap->span_at[granule]));
}

unsigned place_mark_corrupt(const void *address)
{
    struct place place;
    place_lock(address, &place);
    struct arena *arena = place.arena && place.arena->record.id != POOL_ARENA ? place.arena : NULL;
    if (arena && arena->record.id == FALLBACK_ARENA) {
        mark_corrupt(place.heap);
    } else if (arena) {
        __atomic_store_n(&arena->record.corrupt, true, __ATOMIC_RELAXED);
        for (unsigned kind = 0; kind < HEAP_KINDS; kind++)
            for (struct heap *heap = arena->record.heaps[kind]; heap; heap = heap->next)
                mark_corrupt(heap);
    }
    place_unlock(&place);
    if (!arena)
        return NO_ARENA;
    PROBE(arena_corrupt, arena->record.id, address);
    return arena->record.id;
}
