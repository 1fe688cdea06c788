#include "libmcheck/arena/arena.h"

#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/os/signals.h"

static signal_mask mask_before_fallback;

void arena_lock_fallback(struct arena *arena)
{
    signal_mask mask = signals_block_asynchronous();
    lock_another(&arena->lock, RANK_ARENA);
    mask_before_fallback = mask;
}

void arena_unlock_fallback(struct arena *arena)
{
    signal_mask mask = mask_before_fallback;
    unlock(&arena->lock, RANK_ARENA);
    signals_restore(mask);
}

void arena_add_empty(struct arena *arena, struct span *span)
{
    span_queue_add(&arena->empty[span->heap->kind], span);
    span->empty_since = arena->generation;
    if (span->kind == SPAN_LARGE)
        arena->last_large = span;
    if (span->kind == SPAN_SLOTS && !heap_is_corrupt(span->heap))
        span_ring_append(&arena->classes[span->size_class].empty, span);
}

void arena_remove_empty(struct arena *arena, struct span *span)
{
    span_queue_remove(&arena->empty[span->heap->kind], span);
    if (span == arena->last_large)
        arena->last_large = NULL;
    if (span->kind == SPAN_SLOTS)
        span_ring_remove(&arena->classes[span->size_class].empty, span);
}

bool arena_quarantines(const struct arena *arena, const struct span *span)
{
    bool cache_has_room = arena_idle_bytes(arena) < settings.context_cache / 2;
    return arena->serves_contexts && cache_has_room &&
           (settings.full_checks || span->empty_since == arena->generation);
}

void arena_start_generation(struct arena *arena)
{
    arena_lock(arena);
    arena->generation++;
    arena_unlock(arena);
}

void arena_note_use(struct arena *arena, struct call *call)
{
    arena->least_idle = min_size(arena->least_idle, arena_idle_bytes(arena));
    if (arena_held_bytes(arena) > arena->peak_bytes) {
        arena->peak_bytes = arena_held_bytes(arena);
        call->grown = arena;
    }
}

void arena_note_emptied(const struct arena *arena, struct call *call)
{
    call->first_emptied = (uint16_t)min_size(call->first_emptied, arena->record.id);
    call->last_emptied = (uint16_t)max_size(call->last_emptied, arena->record.id);
}
