#include "libmcheck/arena/granules.h"

#include "libmcheck/arena/damage.h"
#include "libmcheck/arena/thin.h"
#include "libmcheck/pages/records.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/bitmap.h"

#define SMALLEST_HEAP (2 * MIB)
#define USUAL_HEAP (32 * MIB)
#define LARGEST_HEAP ((size_t)MAX_HEAP_GRANULES * GRANULE)

/* From this size on, small blocks get whole huge pages at once.  Sooner, the unused part would matter. */
#define HUGE_AHEAD_FROM (32 * MIB)

/* Large blocks may use a dense heap that has this much idle.  Less than that is soon needed for small ones.
 */
#define WORTH_BORROWING (4 * MIB)

/* Under a limit on address space, no heap reserves more than this part of it. */
enum { SHARE_OF_LIMIT = 64 };

static size_t next_heap_size(const struct arena *arena, enum heap_kind kind)
{
    if (arena->record.id == FALLBACK_ARENA)
        return SMALLEST_HEAP;
    size_t size = clamp_size(arena->span_bytes[kind], USUAL_HEAP, LARGEST_HEAP);
    size = min_size(size, TUNABLE(address_limit) / SHARE_OF_LIMIT);
    return max_size(align_down(size, SMALLEST_HEAP), SMALLEST_HEAP);
}

static struct heap *add_heap(struct arena *arena, enum heap_kind kind, size_t length)
{
    uint16_t id = (uint16_t)arena->record.id;
    size_t least = align_up(length, SMALLEST_HEAP), size = max_size(next_heap_size(arena, kind), least);
    struct heap *heap = heap_create(id, kind, size);
    if (!heap && size > least)
        heap = heap_create(id, kind, least);
    if (!heap)
        return NULL;
    /* At the end, so that older heaps fill first and newer ones can empty. */
    struct heap **link = &arena->record.heaps[kind];
    while (*link)
        link = &(*link)->next;
    *link = heap;
    return heap;
}

static enum huge_pages huge_pages_for(const struct arena *arena, const struct heap *heap)
{
    if (!settings.huge_pages || arena->record.id == POOL_ARENA || arena->serves_contexts ||
        heap->kind != HEAP_DENSE)
        return HUGE_NEVER;
    return excess_over(arena->span_bytes[HEAP_DENSE], arena->inherited_bytes) + HUGE_PAGE / 2 >
                   HUGE_AHEAD_FROM
               ? HUGE_AHEAD
               : HUGE_BEHIND;
}

/* Returns whether they are all zero. */
static bool take_granules(struct arena *arena, struct heap *heap, size_t first, size_t count)
{
    size_t dirty = heap_take(heap, first, count);
    if (heap->kind != HEAP_GUARDED)
        arena->dirty_bytes -= dirty * GRANULE;
    arena->span_bytes[heap->kind] += count * GRANULE;
    return dirty == 0;
}

static bool take_from(struct arena *arena, struct heap *heap, bool dirty_only, struct span_plan *plan,
                      struct span_room *room)
{
    size_t count = plan->length / GRANULE;
    size_t first = heap_find(heap, count, dirty_only);
    if (first == NO_GRANULE || !heap_grow(heap, first + count, huge_pages_for(arena, heap)))
        return false;
    *room = (struct span_room){heap, records_allocate(heap, span_plan_record_size(plan))};
    if (!room->record)
        return false;

    plan->start = heap_granule(heap, first);
    plan->flags |= take_granules(arena, heap, first, count) ? SPAN_ZEROED : 0;
    return true;
}

static bool take_from_any(struct arena *arena, enum heap_kind kind, bool dirty_only, struct span_plan *plan,
                          struct span_room *room)
{
    for (struct heap *heap = arena->record.heaps[kind]; heap; heap = heap->next)
        if (take_from(arena, heap, dirty_only, plan, room))
            return true;
    return false;
}

static bool take_resident(struct arena *arena, struct call *call, enum heap_kind kind, struct span_plan *plan,
                          struct span_room *room)
{
    if (arena->dirty_bytes >= plan->length && take_from_any(arena, kind, true, plan, room))
        return true;
    while (!call->failed) {
        struct span *span = arena_oldest_empty(arena, kind);
        if (!span || arena_quarantines(arena, span))
            break;
        struct heap *heap = span->heap;
        granules_dissolve_span(arena, call, span);
        if (take_from(arena, heap, true, plan, room))
            return true;
    }
    return false;
}

bool granules_reserve(struct arena *arena, struct call *call, enum heap_kind kind, struct span_plan *plan,
                      struct span_room *room)
{
    if (plan->length > LONGEST_SPAN || arena_is_corrupt(arena))
        return false;
    /* The empty spans of a guarded heap hold no memory, and are its quarantine. */
    if (kind != HEAP_GUARDED && take_resident(arena, call, kind, plan, room))
        return true;
    /* Any span may lie in a dense heap, and what is idle there is resident already. */
    if (kind == HEAP_SPARSE &&
        arena->empty[HEAP_DENSE].bytes + arena->dirty_bytes >= max_size(WORTH_BORROWING, plan->length) &&
        take_resident(arena, call, HEAP_DENSE, plan, room))
        return true;
    if (take_from_any(arena, kind, false, plan, room))
        return true;
    /* If an empty heap had room but could not commit it, a new one could not either. */
    for (struct heap *heap = arena->record.heaps[kind]; heap; heap = heap->next)
        if (heap->used_granules == 0 && heap_find(heap, plan->length / GRANULE, false) != NO_GRANULE)
            return false;
    struct heap *heap = add_heap(arena, kind, plan->length);
    return heap && take_from(arena, heap, false, plan, room);
}

void granules_prepare(struct arena *arena, enum heap_kind kind)
{
    struct heap *heap = arena->record.heaps[kind] ? NULL : add_heap(arena, kind, GRANULE);
    if (heap)
        heap_grow(heap, 1, HUGE_NEVER);
}

struct span *granules_make_span(const struct span_room *room, const struct span_plan *plan)
{
    struct heap *heap = room->heap;
    struct span *span = room->record;
    span_format(span, heap, plan);
    page_map_set(span->start, span->length, span);
    /* Release: a reader outside the process must never see half a record. */
    __atomic_store_n(&heap->span_at[heap_granule_of(heap, span->start)],
                     (uint32_t)((char *)span - (char *)heap), __ATOMIC_RELEASE);
    return span;
}

static void give_granules(struct arena *arena, struct heap *heap, const char *start, size_t length)
{
    bool dirty = heap->kind != HEAP_GUARDED;
    heap_give(heap, heap_granule_of(heap, start), length / GRANULE, dirty);
    arena->dirty_bytes += dirty ? length : 0;
    arena->span_bytes[heap->kind] -= length;
}

void granules_dissolve_span(struct arena *arena, struct call *call, struct span *span)
{
    arena_remove_empty(arena, span);
    if (!(span->flags & SPAN_PROTECTED) &&
        !damage_verify_free_slots(arena, call, span, 0, span->used_count)) {
        span->context = 0; /* its other slots may now serve malloc, and must not be freed into a context */
        if (span->free_count > 0 && !heap_is_corrupt(span->heap))
            span_ring_append(&arena->classes[span->size_class].partial, span);
        return;
    }
    arena->thinned_bytes -= thinned_bytes_of(span);
    struct heap *heap = span->heap;
    __atomic_store_n(&heap->span_at[heap_granule_of(heap, span->start)], 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE); /* readers lose the span before its bytes change */
    page_map_set(span->start, span->length, NULL);
    give_granules(arena, heap, span->start, span->length);
    records_free(heap, span, span_record_size(span));
}

static size_t granule_after(const struct span *span, size_t length)
{
    return heap_granule_of(span->heap, span->start) + length / GRANULE;
}

bool granules_are_resident(const struct span *span, size_t length)
{
    size_t limit = granule_after(span, length);
    return limit <= span->heap->committed &&
           bitmap_next(span->heap->dirty_map, granule_after(span, span->length), limit, false) == limit;
}

bool granules_free_after(struct arena *arena, struct call *call, const struct span *span, size_t length)
{
    struct heap *heap = span->heap;
    size_t used = granule_after(span, span->length), limit = granule_after(span, length);
    if (length > LONGEST_SPAN || limit > heap->granules || heap_is_corrupt(heap))
        return false;
    while ((used = bitmap_next(heap->used_map, used, limit, true)) < limit) {
        struct span *neighbour = page_map_span_of(heap_granule(heap, used));
        if (!span_is_empty(neighbour) || neighbour == arena->last_large || call->failed)
            return false;
        granules_dissolve_span(arena, call, neighbour);
    }
    return heap_grow(heap, limit, HUGE_NEVER);
}

void granules_resize_span(struct arena *arena, struct span *span, size_t length)
{
    char *old_end = span->start + span->length, *end = span->start + length;
    /* Release, each time: a reader outside the process must never see the slot reach past the span. */
    if (end > old_end) {
        take_granules(arena, span->heap, granule_after(span, span->length),
                      (size_t)(end - old_end) / GRANULE);
        page_map_set(old_end, (size_t)(end - old_end), span);
        span->length = length;
        __atomic_store_n(&span->slot_size, (size_t)(end - span->base), __ATOMIC_RELEASE);
    } else if (end < old_end) {
        span->slot_size = (size_t)(end - span->base);
        __atomic_store_n(&span->length, length, __ATOMIC_RELEASE);
        page_map_set(end, (size_t)(old_end - end), NULL);
        give_granules(arena, span->heap, end, (size_t)(old_end - end));
    }
}

void granules_after_fork(struct arena *arena)
{
    arena->inherited_bytes = arena->span_bytes[HEAP_DENSE];
    for (struct heap *heap = arena->record.heaps[HEAP_DENSE]; heap; heap = heap->next)
        heap_after_fork(heap);
}
