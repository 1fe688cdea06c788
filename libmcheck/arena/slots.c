#include "libmcheck/arena/slots.h"

#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/block.h"
#include "libmcheck/arena/granules.h"
#include "libmcheck/arena/thin.h"

#include <string.h>

enum { FIRST_SLOTS = 3 }; /* at least, in the first span of a class */

/* The span at one end of a ring, after dropping any there that lie in a corrupt heap. */
static struct span *healthy_end(struct span **ring, bool last)
{
    while (*ring) {
        struct span *span = last ? (*ring)->previous : *ring;
        if (!heap_is_corrupt(span->heap))
            return span;
        span_ring_remove(ring, span);
    }
    return NULL;
}

static struct span *new_span_of_class(struct arena *arena, struct call *call, unsigned size_class)
{
    const struct class_shape *shape = &class_shapes[size_class];
    struct span_plan plan = {
        .kind = SPAN_SLOTS,
        .size_class = size_class,
        .flags = span_flags_for(SPAN_SLOTS, arena->record.id),
        .length = (size_t)shape->granules * GRANULE,
    };
    /* Most classes are barely used, so each starts with a short span, which touches fewer pages. */
    if (!arena->classes[size_class].has_had_a_span && !arena->serves_contexts)
        plan.length = min_size(
            plan.length, align_up(shape->lead_in + FIRST_SLOTS * (size_t)shape->slot_size, span_step()));
    arena->classes[size_class].has_had_a_span = true;
    struct span_room room;
    return granules_reserve(arena, call, shape->heap_kind, &plan, &room) ? granules_make_span(&room, &plan)
                                                                         : NULL;
}

/* A partly used span if there is one, so that empty ones stay empty; else the one that emptied last. */
static struct span *span_with_free_slots(struct arena *arena, struct call *call, unsigned size_class)
{
    struct span *span = healthy_end(&arena->classes[size_class].partial, false);
    if (span)
        return span;
    span = healthy_end(&arena->classes[size_class].empty, true);
    if (span)
        arena_remove_empty(arena, span);
    else
        span = new_span_of_class(arena, call, size_class);
    if (span) {
        span->context = 0; /* the fallback arena serves contexts too */
        span_ring_append(&arena->classes[size_class].partial, span);
    }
    return span;
}

size_t arena_take_slots(struct arena *arena, struct call *call, unsigned size_class,
                        struct cached_slot *slots, size_t count)
{
    size_t taken = 0;
    arena_lock(arena);
    struct span *span;
    while (taken < count && (span = span_with_free_slots(arena, call, size_class))) {
        bool was_empty = span_is_empty(span);
        if (!was_empty)
            thin_dequeue(arena, span);
        size_t more = span_take(span, slots + taken, count - taken);
        if (unlikely(span->flags & SPAN_THINNED))
            thin_restore(arena, span, slots + taken, more);
        taken += more;
        if (span->free_count == 0)
            span_ring_remove(&arena->classes[size_class].partial, span);
        if (was_empty || span->flags & SPAN_THINNED)
            arena_note_use(arena, call);
    }
    arena->issued_bytes += taken * class_shapes[size_class].slot_size;
    arena_unlock(arena);
    return taken;
}

/* Gives back the slots from `slot` on that are this span's, and returns the first that is not. */
HOT_INLINE const struct cached_slot *give_run(struct arena *arena, struct span *span,
                                              const struct cached_slot *slot, const struct cached_slot *end)
{
    const struct cached_slot *first = slot;
    uint64_t *free_map = span->free_map;
    size_t slot_count = span->slot_count;
    for (size_t index; slot < end && (index = ((uintptr_t)slot->word - (uintptr_t)span->words) /
                                              sizeof(uint32_t)) < slot_count;
         slot++)
        free_map[index / 64] |= UINT64_C(1) << index % 64;
    span->free_count += (uint32_t)(slot - first);
    arena->issued_bytes -= (size_t)(slot - first) * span->slot_size;
    return slot;
}

/* Files a span that has just got slots back.  Returns whether it is empty. */
HOT_INLINE bool refile(struct arena *arena, struct span *span)
{
    struct span **partial = &arena->classes[span->size_class].partial;
    if (likely(!span_is_empty(span))) {
        if (!span->next && !heap_is_corrupt(span->heap))
            span_ring_append(partial, span);
        thin_enqueue(arena, span);
        return false;
    }
    thin_dequeue(arena, span);
    span_ring_remove(partial, span);
    arena_add_empty(arena, span);
    return true;
}

void arena_give_slots(struct call *call, const struct cached_slot *slots, size_t count)
{
    for (const struct cached_slot *slot = slots, *end = slots + count; slot < end;) {
        struct span *span = page_map_span_of(slot->address);
        uint16_t id = span->heap->arena;
        struct arena *arena = arenas_by_id(id);
        bool emptied = false;
        arena_lock(arena);
        do {
            slot = give_run(arena, span, slot, end);
            emptied |= refile(arena, span);
        } while (slot < end && (span = page_map_span_of(slot->address))->heap->arena == id);
        if (emptied)
            arena_note_emptied(arena, call);
        arena_unlock(arena);
    }
}

/* Before a span takes another context's number, any damage must be found under the old one's name. */
static struct span *reuse_whole_span(struct arena *arena, struct call *call, unsigned size_class,
                                     uint32_t context)
{
    struct span *span = healthy_end(&arena->classes[size_class].empty, false);
    if (!span || arena_quarantines(arena, span))
        return NULL;
    if (span->context != context && span_first_unpoisoned(span, 0, span->used_count) < span->used_count) {
        granules_dissolve_span(arena, call, span);
        return NULL;
    }
    arena_remove_empty(arena, span);
    return span;
}

struct span *arena_take_whole_span(struct arena *arena, struct call *call, unsigned size_class,
                                   uint32_t context)
{
    arena_lock(arena);
    struct span *span = reuse_whole_span(arena, call, size_class, context);
    if (!span && !call->failed)
        span = new_span_of_class(arena, call, size_class);
    if (span) {
        span->free_count = span->hot_slots = 0;
        memset(span->free_map, 0, map_size(span->slot_count));
        arena->issued_bytes += span->slot_count * span->slot_size;
        arena_note_use(arena, call);
    }
    arena_unlock(arena);
    return span;
}

void arena_give_whole_span(struct call *call, struct span *span)
{
    if (span->flags & SPAN_EVIDENCE)
        return;
    struct arena *arena = arenas_by_id(span->heap->arena);
    arena_lock(arena);
    span_give_all(span);
    arena->issued_bytes -= span->slot_count * span->slot_size;
    arena_add_empty(arena, span);
    arena_note_emptied(arena, call);
    arena_unlock(arena);
}
