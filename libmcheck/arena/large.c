#include "libmcheck/arena/large.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/block.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/pages/settings.h"

static struct span *make_span(struct arena *arena, struct call *call, size_t room, size_t alignment)
{
    size_t lead_in = max_size(alignment, SINGLE_LEAD_IN);
    struct span_plan plan = {
        .kind = SPAN_LARGE,
        .flags = span_flags_for(SPAN_LARGE, arena->record.id),
        .length = align_up(lead_in + room, span_step()),
        .lead = SINGLE_LEAD_IN,
    };
    struct span_room place;
    if (!granules_reserve(arena, call, HEAP_SPARSE, &plan, &place))
        return NULL;
    plan.base = (char *)align_up((uintptr_t)plan.start + SINGLE_LEAD_IN, lead_in);
    plan.slot_size = (size_t)(plan.start + plan.length - plan.base);
    return granules_make_span(&place, &plan);
}

static size_t length_for(const struct span *span, size_t room)
{
    return align_up((size_t)(span->base - span->start) + room, span_step());
}

/* Reshapes the oldest freed block's span, which is quicker than dissolving it and making another. */
static struct span *reuse_span(struct arena *arena, size_t room)
{
    struct span *span = arena_oldest_empty(arena, HEAP_SPARSE);
    if (!span || span->kind != SPAN_LARGE || arena->serves_contexts || heap_is_corrupt(span->heap) ||
        !granules_are_resident(span, length_for(span, room)) || !slot_poison_holds(span, 0))
        return NULL;
    arena_remove_empty(arena, span);
    word_publish(span->words, word_make(SLOT_BUSY, 0, 0, 0));
    granules_resize_span(arena, span, length_for(span, room));
    span->flags = span_flags_for(SPAN_LARGE, arena->record.id);
    span->context = 0; /* the fallback arena serves contexts too */
    pattern_fill(root.patterns.canary, span->base - span->lead, span->lead);
    return span;
}

struct span *large_take(struct arena *arena, struct call *call, size_t room, size_t alignment)
{
    arena_lock(arena);
    struct span *span = alignment <= SINGLE_LEAD_IN ? reuse_span(arena, room) : NULL;
    if (!span)
        span = make_span(arena, call, room, alignment);
    if (span) {
        span_take_single(span);
        arena->issued_bytes += span->slot_size;
        arena_note_use(arena, call);
    }
    arena_unlock(arena);
    return span;
}

bool large_extend(struct call *call, struct span *span, size_t room)
{
    struct arena *arena = arenas_by_id(span->heap->arena);
    size_t length = length_for(span, room);
    arena_lock(arena);
    bool extended = granules_free_after(arena, call, span, length);
    if (extended) {
        arena->issued_bytes += length - span->length;
        granules_resize_span(arena, span, length);
        arena_note_use(arena, call);
    }
    arena_unlock(arena);
    return extended;
}
