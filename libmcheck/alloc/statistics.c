#include "libmcheck/alloc/statistics.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/cache/thread.h"
#include "libmcheck/pages/trim.h"
#include "libmcheck/rt/bitmap.h"

static size_t free_slots_in(const struct span *ring)
{
    size_t count = 0;
    for (const struct span *span = ring; span; span = span->next == ring ? NULL : span->next)
        count += span->free_count;
    return count;
}

static void add_heap(const struct heap *heap, struct arena_statistics *totals)
{
    totals->heaps++;
    totals->reserved += (size_t)heap->granules * GRANULE;
    totals->committed += (size_t)heap->committed * GRANULE;
    totals->top += min_size(heap_top_size(heap), (size_t)heap->dirty_granules * GRANULE);
    size_t limit = heap->committed;
    for (size_t at = 0; (at = bitmap_next(heap->dirty_map, at, limit, true)) < limit; totals->free_runs++)
        at = bitmap_next(heap->dirty_map, at, limit, false);
}

static void add_arena(struct arena *arena, struct arena_statistics *totals)
{
    arena_lock(arena);
    for (unsigned kind = 0; kind < HEAP_KINDS; kind++)
        for (const struct heap *heap = arena->record.heaps[kind]; heap; heap = heap->next)
            add_heap(heap, totals);
    size_t guarded = arena->span_bytes[HEAP_GUARDED] - arena->empty[HEAP_GUARDED].bytes;
    size_t held = arena_held_bytes(arena) + guarded;
    totals->held += held;
    totals->thinned += arena->thinned_bytes;
    totals->peak += max_size(arena->peak_bytes, held);
    totals->issued += arena->issued_bytes;
    totals->free_run_bytes += arena->dirty_bytes;
    for (unsigned kind = HEAP_DENSE; kind <= HEAP_SPARSE; kind++) {
        for (const struct span *span = arena->empty[kind].oldest; span; span = span->newer) {
            totals->free_runs += span->kind == SPAN_LARGE;
            totals->free_run_bytes += span->kind == SPAN_LARGE ? span->length : 0;
        }
    }
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        totals->free_slots[size_class] += free_slots_in(arena->classes[size_class].partial) +
                                          free_slots_in(arena->classes[size_class].empty);
    totals->threads += __atomic_load_n(&arena->record.threads, __ATOMIC_RELAXED);
    totals->corrupt |= arena_is_corrupt(arena);
    arena_unlock(arena);
}

void statistics_add_arena(struct arena *arena, struct arena_statistics *totals)
{
    struct call call;
    if (arena->record.id == POOL_ARENA || !call_enter(&call, (struct caller){0}, MOMENT_VERIFY))
        return;
    add_arena(arena, totals);
    if (arena == arenas_first() && arenas_by_id(POOL_ARENA))
        add_arena(arenas_pool(), totals);
    call_leave(&call);
}

void statistics_of_heap(struct heap_statistics *statistics)
{
    struct call call;
    *statistics = (struct heap_statistics){0};
    if (!call_enter(&call, (struct caller){0}, MOMENT_VERIFY))
        return;
    statistics->mapped = mapped_totals();
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena))
        statistics_add_arena(arena, &statistics->arenas);
    for (const struct set *set = sets_first(); set; set = set->next)
        set_count(set, &statistics->cached_slots, &statistics->cached_bytes);
    quarantine_count(&statistics->cached_slots, &statistics->cached_bytes);
    statistics->cached_bytes = min_size(statistics->cached_bytes, statistics->arenas.issued);
    call_leave(&call);
}
