#include "libmcheck/arena/thin.h"

#include "libmcheck/arena/block.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/pages/trim.h"
#include "libmcheck/rt/bitmap.h"

/* Makes the slots from `first` to `limit` unused.  False, changing none, if one is damaged. */
static bool forget_slots(struct arena *arena, struct call *call, struct span *span, size_t first,
                         size_t limit)
{
    if (!damage_verify_free_slots(arena, call, span, first, limit) || call->failed)
        return false;
    span->flags &= ~(uint32_t)SPAN_ZEROED;
    span->flags |= SPAN_THINNED;
    for (size_t index = first; index < limit; index++)
        word_publish(&span->words[index], SLOT_UNUSED);
    __atomic_thread_fence(__ATOMIC_RELEASE); /* readers lose the slots before their bytes change */
    return true;
}

/* Gives back the whole pages in a run of free slots, and returns their size. */
static size_t thin_run(struct arena *arena, struct call *call, struct span *span, size_t first, size_t limit)
{
    /* The fence of the last stays, if it is the canary before a slot that is in use. */
    char *low = first > 0 ? span_slot(span, first) : span->start;
    char *high = limit < span->slot_count ? span_slot(span, limit) - span->fence : span->start + span->length;
    uintptr_t start = align_up((uintptr_t)low, root.page_size),
              end = align_down((uintptr_t)high, root.page_size);
    if (start >= end)
        return 0;
    /* The lead-in counts as part of the first slot. */
    first = span_slot_index(span, (char *)max_size(start, (uintptr_t)span->base));
    limit = min_size(span_slot_index(span, (char *)max_size(end - 1, (uintptr_t)span->base)) + 1,
                     span->used_count);
    size_t used = 0;
    for (size_t index = first; index < limit; index++)
        used += span->words[index] != SLOT_UNUSED;
    if (used == 0 || !forget_slots(arena, call, span, first, limit) ||
        !heap_purge_in_span(span->heap, (char *)start, end - start))
        return 0;
    return min_size(used * span->slot_size, end - start);
}

static size_t thin_span(struct arena *arena, struct call *call, struct span *span)
{
    /* The fallback arena serves contexts too, which expect no gaps in a span. */
    if (heap_is_corrupt(span->heap) || arena->record.id == FALLBACK_ARENA ||
        span->flags & (SPAN_EVIDENCE | SPAN_ALTERED))
        return 0;
    size_t given = 0, count = span->slot_count;
    for (size_t first, limit = 0;
         !call->failed && (first = bitmap_next(span->free_map, limit, count, true)) < count;) {
        limit = bitmap_next(span->free_map, first, count, false);
        given += thin_run(arena, call, span, first, limit);
    }
    return given;
}

bool arena_thin(struct arena *arena, struct call *call, size_t wanted)
{
    size_t given = 0;
    for (struct span *span; given < wanted && !call->failed && (span = arena->thinnable.oldest);) {
        span_queue_remove(&arena->thinnable, span);
        given += thin_span(arena, call, span);
    }
    return given > 0;
}
