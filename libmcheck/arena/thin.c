#include "libmcheck/arena/thin.h"

#include "libmcheck/arena/block.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/pages/trim.h"
#include "libmcheck/rt/bitmap.h"

/* Whole pages, and the used slots that lie on them, even in part. */
struct hole {
    char *start, *end;
    size_t first, limit;
};

static size_t thinned_among(const struct span *span, size_t first, size_t limit)
{
    size_t count = 0;
    for (size_t index = first; index < limit; index++)
        count += word_is_free_as(word_load(&span->words[index]), FREE_THINNED);
    return count;
}

size_t thinned_bytes_of(const struct span *span)
{
    return span->flags & SPAN_THINNED ? thinned_among(span, 0, span->used_count) * span->slot_size : 0;
}

/* The largest hole in a run of free slots; it may have none. */
static struct hole hole_in(const struct span *span, size_t first, size_t limit)
{
    /* The fence of the last stays, if it is the canary before a slot that is in use. */
    char *low = first > 0 ? span_slot(span, first) : span->start;
    char *high = limit < span->slot_count ? span_slot(span, limit) - span->fence : span->start + span->length;
    uintptr_t start = align_up((uintptr_t)low, root.page_size),
              end = align_down((uintptr_t)high, root.page_size);
    /* The lead-in goes only together with some of the first slot. */
    if (end <= max_size(start, (uintptr_t)span->base))
        return (struct hole){0};
    return (struct hole){
        .start = (char *)start,
        .end = (char *)end,
        .first = span_slot_index(span, (char *)max_size(start, (uintptr_t)span->base)),
        .limit = min_size(span_slot_index(span, (char *)end - 1) + 1, span->used_count),
    };
}

/* Only over zeros: whatever else is there stays, for the check of the poison to find. */
static void restore_poison(char *slot)
{
    vector found = vector_load(slot);
    vector_store(slot, found | (vector_load(root.patterns.poison) & (vector)(found == 0)));
}

static void restore_slot(struct span *span, size_t index)
{
    char *slot = span_slot(span, index);
    uint32_t word = span->words[index];
    word_publish(&span->words[index], word_with_state(word, SLOT_BUSY));
    __atomic_thread_fence(__ATOMIC_RELEASE); /* as in slot_issue */
    if (index == 0)
        pattern_fill(root.patterns.canary, slot - span->lead, span->lead);
    /* A fence before a block never went, and may hold evidence against that block. */
    enum slot_state next =
        index + 1 < span->slot_count ? word_state(word_load(&span->words[index + 1])) : SLOT_UNUSED;
    if (next != SLOT_LIVE && next != SLOT_BUSY)
        pattern_fill(root.patterns.canary, slot + span->slot_size - span->fence, span->fence);
    restore_poison(slot);
    word_publish(&span->words[index], word_freed_as(word, word_slack(word) > 0 ? FREE_RELEASED : FREE_FRESH));
}

/* The kernel refuses at the first locked page, having emptied those before it.  Last slot first, so that none
 * takes its busy neighbour for a block. */
static void undo_hole(struct span *span, const struct hole *hole)
{
    for (size_t index = hole->limit; index-- > hole->first;) {
        uint32_t word = word_with_state(span->words[index], SLOT_FREE);
        if (word_is_free_as(word, FREE_THINNED))
            word_publish(&span->words[index], word);
        else
            restore_slot(span, index);
    }
}

/* False, with the slots as they were, if the kernel refuses. */
static bool make_hole(struct span *span, const struct hole *hole)
{
    span->flags |= SPAN_THINNED;
    for (size_t index = hole->first; index < hole->limit; index++)
        word_publish(&span->words[index], word_with_state(span->words[index], SLOT_BUSY));
    __atomic_thread_fence(__ATOMIC_RELEASE); /* as in slot_issue */
    if (!heap_purge_in_span(span->heap, hole->start, (size_t)(hole->end - hole->start))) {
        undo_hole(span, hole);
        return false;
    }
    char *first = span_slot(span, hole->first);
    if (first < hole->start)
        memset(first, 0, span_poison_end(span)); /* the only poison outside the hole */
    for (size_t index = hole->first; index < hole->limit; index++)
        word_publish(&span->words[index], word_freed_as(span->words[index], FREE_THINNED));
    return true;
}

static void thin_span(struct arena *arena, struct call *call, struct span *span)
{
    /* The fallback arena serves contexts too, which take a span's slots without restoring them. */
    if (heap_is_corrupt(span->heap) || arena->record.id == FALLBACK_ARENA ||
        span->flags & (SPAN_EVIDENCE | SPAN_ALTERED))
        return;
    size_t count = span->slot_count;
    for (size_t first, limit = 0; (first = bitmap_next(span->free_map, limit, count, true)) < count;) {
        limit = bitmap_next(span->free_map, first, count, false);
        struct hole hole = hole_in(span, first, limit);
        size_t gained = excess_over(hole.limit, hole.first) - thinned_among(span, hole.first, hole.limit);
        if (gained == 0)
            continue;
        if (!damage_verify_free_slots(arena, call, span, hole.first, hole.limit) || call->failed ||
            !make_hole(span, &hole))
            return;
        arena->thinned_bytes += gained * span->slot_size;
        /* To the back, so that free slots which still have their pages are used first. */
        span_ring_remove(&arena->classes[span->size_class].partial, span);
        span_ring_append(&arena->classes[span->size_class].partial, span);
    }
}

bool arena_thin(struct arena *arena, struct call *call, size_t wanted)
{
    size_t before = arena->thinned_bytes;
    for (struct span *span;
         arena->thinned_bytes - before < wanted && !call->failed && (span = arena->thinnable.oldest);) {
        thin_dequeue(arena, span);
        thin_span(arena, call, span);
    }
    return arena->thinned_bytes > before;
}

void thin_restore(struct arena *arena, struct span *span, const struct cached_slot *slots, size_t count)
{
    for (const struct cached_slot *slot = slots; slot < slots + count; slot++) {
        if (!word_is_free_as(*slot->word, FREE_THINNED))
            continue;
        restore_slot(span, (size_t)(slot->word - span->words));
        arena->thinned_bytes -= span->slot_size;
    }
}
