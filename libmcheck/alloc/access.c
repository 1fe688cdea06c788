#include "libmcheck/alloc/access.h"

#include "libmcheck/arena/locate.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/format/diagnose.h"
#include "libmcheck/guard/pool.h"
#include "libmcheck/pages/heap.h"
#include "libmcheck/rt/os/os.h"

static bool explain_in(struct call *call, const struct span *span, const void *address)
{
    struct view view;
    struct span_view opened;
    if (!span || root_open_span(span, &view, &opened) != READ_OK)
        return false;
    diagnose_access(&opened, (uintptr_t)address, &call->finding);
    call_fail(call, call->moment);
    return true;
}

bool access_explain(struct call *call, const void *address)
{
    struct place place;
    place_lock(address, &place);
    bool explained = explain_in(call, place.span, address);
    place_unlock(&place);
    return explained;
}

/* Whether we made this page inaccessible.  A fault on any other page of the heap is the program's own doing.
 */
static bool is_ours(const struct place *place, const void *address)
{
    if (place->span && (uintptr_t)address - (uintptr_t)place->span->start >= place->span->length)
        return true; /* a mapped block's margin */
    if (place->span)
        return place->span->kind == SPAN_GUARDED ? !pool_is_open(place->span, address)
                                                 : place->span->flags & SPAN_PROTECTED;
    return place->heap && (place->heap->kind == HEAP_GUARDED || !place->in_granules) &&
           (const char *)address >= (char *)place->heap + place->heap->metadata_committed;
}

/* Just past either end of what is committed, the nearest block has been overrun. */
static bool is_at_an_edge(const struct heap *heap, const char *address)
{
    const char *end = heap_granule(heap, heap->committed);
    return address < heap->data || (heap->kind != HEAP_GUARDED && address >= end && address < end + GRANULE);
}

bool access_explain_fault(struct call *call, const void *address)
{
    struct place place;
    place_lock(address, &place);
    bool ours = is_ours(&place, address);
    const struct span *span = place.span;
    if (ours && !span && is_at_an_edge(place.heap, address))
        span = place_nearest_span(&place, address);
    if (ours && !explain_in(call, span, address)) {
        call->finding = (struct finding){
            .kind = FINDING_USE_AFTER_FREE,
            .flags =
                FINDING_AT_ACCESS |
                (place.heap && place.heap->kind == HEAP_GUARDED && root.level == LEVEL_FAST ? FINDING_SAMPLED
                                                                                            : 0),
            .arena = place.heap ? place.heap->arena : NO_ARENA,
            .address = (uintptr_t)address,
            .count = 1,
        };
        call_fail(call, call->moment);
    }
    place_unlock(&place);
    return ours;
}

bool access_lift(const void *address, enum access access)
{
    char *page = (char *)align_down((uintptr_t)address, root.page_size);
    struct place place;
    bool lifted = false;
    place_lock(address, &place);
    if (place.span && !place.heap) {
        /* An overrun that goes on is stopped at the margin's last page, short of whatever lies beyond. */
        size_t offset = (size_t)(page - place.span->start) + MAPPED_MARGIN;
        lifted = offset > 0 && offset + root.page_size < place.span->length + 2 * MAPPED_MARGIN &&
                 os_commit(page, root.page_size);
    } else if (place.in_granules && place.heap->kind == HEAP_GUARDED) {
        lifted = pool_lift(place.heap, place.span, page);
        if (lifted && place.span && access == ACCESS_READ)
            pool_watch_for_writes(place.span, page);
    }
    place_unlock(&place);
    return lifted;
}

void access_explain_pointer(struct call *call, const void *pointer)
{
    struct place place = {.span = page_map_find(pointer)};
    struct view view;
    struct span_view opened;
    if (call->may_lock)
        place_lock(pointer, &place);
    if (place.span && root_open_span(place.span, &view, &opened) == READ_OK) {
        diagnose_free(&opened, (uintptr_t)pointer, &call->finding);
    } else {
        /* In a heap but in no span: the block was freed so long ago that its span is gone. */
        bool twice = place.heap && place.in_granules && is_aligned((uintptr_t)pointer, MIN_ALIGNMENT);
        call->finding = (struct finding){
            .kind = twice ? FINDING_DOUBLE_FREE : FINDING_BAD_FREE,
            .flags = FINDING_AT_ACCESS,
            .arena = place.heap ? place.heap->arena : NO_ARENA,
            .address = (uintptr_t)pointer,
            .count = 1,
        };
    }
    if (call->may_lock)
        place_unlock(&place);
    call_fail(call, call->moment);
}
