#include "libmcheck/arena/purge.h"

#include "libmcheck/alloc/tick.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/pages/trim.h"

/* With no threshold set, the arenas share this much idle memory.  One that is still well used may keep more:
 * room to treble, as the heap of a garbage-collected program does, and when it is very large a share. */
#define REGROWTH_BYTES (128 * MIB)
#define SHARED_IDLE_BYTES (80 * MIB)
#define MOST_IDLE_BYTES (40 * MIB)
#define LEAST_IDLE_BYTES (4 * MIB)
enum { IDLE_SHARE = 8 };

#define PEAK_STEP MIB

static size_t used_bytes(const struct arena *arena)
{
    return arena->span_bytes[HEAP_DENSE] + arena->span_bytes[HEAP_SPARSE];
}

static void dissolve_for(struct arena *arena, struct call *call, size_t wanted)
{
    /* Big slots first: they have the least poison to verify for their size. */
    static const enum heap_kind kinds[] = {HEAP_SPARSE, HEAP_DENSE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct span *span;
        while (arena->dirty_bytes < wanted && !call->failed && (span = arena_oldest_empty(arena, kinds[i])))
            supply_dissolve(arena, call, span);
    }
    if (arena->dirty_bytes < wanted && !call->failed && arena->last_large)
        supply_dissolve(arena, call, arena->last_large);
}

/* Unmaps the empty heaps that hold no memory, but for the first of each kind if `keep_first`. */
static void free_empty_heaps(struct arena *arena, bool keep_first)
{
    for (unsigned kind = 0; kind < HEAP_KINDS; kind++) {
        struct heap **link = &arena->record.heaps[kind];
        if (keep_first && *link)
            link = &(*link)->next;
        while (*link) {
            struct heap *heap = *link;
            bool empty = heap->used_granules == 0 && heap->dirty_granules == 0;
            if (empty)
                *link = heap->next; /* first, so that no reader follows a link into nothing */
            if (empty && heap_destroy(heap))
                continue;
            *link = heap;
            link = &heap->next;
        }
    }
}

static bool give_back(struct arena *arena, struct call *call, size_t threshold, size_t pad, bool for_long)
{
    size_t wanted = trim_length(arena_idle_bytes(arena), threshold, pad, span_step());
    if (wanted == 0)
        return false;
    dissolve_for(arena, call, wanted);
    size_t given = 0;
    for (unsigned kind = HEAP_DENSE; kind <= HEAP_SPARSE; kind++)
        for (struct heap *heap = arena->record.heaps[kind]; heap && given < wanted; heap = heap->next)
            given += heap->dirty_granules > 0 ? heap_trim(heap, wanted - given, for_long) : 0;
    arena->dirty_bytes -= given;
    free_empty_heaps(arena, !arena_is_corrupt(arena));
    purge_note_demand(arena);
    return given > 0;
}

void purge_after_free(struct arena *arena, struct call *call)
{
    size_t threshold = TUNABLE(trim_threshold), pad = TUNABLE(top_pad);
    if (arena_is_corrupt(arena)) {
        threshold = pad = 0;
    } else if (arena->serves_contexts) {
        threshold = settings.context_cache;
        pad = threshold - threshold / 4;
    } else if (threshold == AUTOMATIC) {
        tick_hasten(call->thread);
        if (arena_idle_bytes(arena) < LEAST_IDLE_BYTES)
            return;
        threshold = clamp_size(SHARED_IDLE_BYTES / arenas_count(), LEAST_IDLE_BYTES, MOST_IDLE_BYTES);
        size_t live = arena->issued_bytes;
        threshold = max_size(threshold, max_size(min_size(2 * live, REGROWTH_BYTES), live / IDLE_SHARE));
        pad = max_size(pad, threshold - threshold / IDLE_SHARE);
    }
    give_back(arena, call, threshold, pad, false);
}

void purge_note_demand(struct arena *arena)
{
    arena->least_idle = min_size(arena->least_idle, arena_idle_bytes(arena));
    arena->peak_bytes = max_size(arena->peak_bytes, used_bytes(arena) + arena->dirty_bytes);
}

void purge_after_growth(struct arena *arena, struct call *call)
{
    purge_note_demand(arena);
    if (arena->peak_bytes < arena->settled_peak + PEAK_STEP || TUNABLE(trim_threshold) != AUTOMATIC ||
        arena->serves_contexts)
        return;
    arena->settled_peak = arena->peak_bytes;
    span_hollow_out(arena->last_large);
    mapped_purge_for_growth(call);
    /* Any small block can use what is idle in a dense heap, and soon will. */
    if (arena->empty[HEAP_DENSE].bytes >= PEAK_STEP)
        return;
    size_t kept = max_size(TUNABLE(top_pad), excess_over(arena_idle_bytes(arena), 2 * PEAK_STEP));
    give_back(arena, call, 0, max_size(kept, arena->last_large ? arena->last_large->length : 0), false);
}

void purge_end_period(struct arena *arena, struct call *call, bool due)
{
    /* A threshold that the user has set is a promise to keep what lies below it. */
    if (TUNABLE(trim_threshold) != AUTOMATIC)
        return;
    arena_lock(arena);
    size_t needed = excess_over(arena_idle_bytes(arena), arena->least_idle);
    size_t pad = TUNABLE(top_pad);
    if (due)
        give_back(arena, call, 0, max_size(pad, needed + min_size(pad, MIB)), true);
    arena->least_idle = arena_idle_bytes(arena);
    arena_unlock(arena);
}

bool purge_all(struct arena *arena, struct call *call, size_t pad)
{
    arena_lock(arena);
    bool gave = give_back(arena, call, 0, pad, true);
    if (pad == 0)
        free_empty_heaps(arena, false);
    arena_unlock(arena);
    return gave;
}
