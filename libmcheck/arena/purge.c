#include "libmcheck/arena/purge.h"

#include "libmcheck/arena/granules.h"
#include "libmcheck/pages/trim.h"

static void dissolve_for(struct arena *arena, struct call *call, size_t wanted)
{
    /* Big slots first: they have the least poison to verify for their size. */
    static const enum heap_kind kinds[] = {HEAP_SPARSE, HEAP_DENSE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct span *span;
        while (arena->dirty_bytes < wanted && !call->failed && (span = arena_oldest_empty(arena, kinds[i])))
            granules_dissolve_span(arena, call, span);
    }
    if (arena->dirty_bytes < wanted && !call->failed && arena->last_large)
        granules_dissolve_span(arena, call, arena->last_large);
}

void arena_unmap_empty_heaps(struct arena *arena, bool keep_first)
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

bool arena_purge(struct arena *arena, struct call *call, size_t wanted, bool for_long)
{
    if (wanted == 0)
        return false;
    dissolve_for(arena, call, wanted);
    size_t given = 0;
    for (unsigned kind = HEAP_DENSE; kind <= HEAP_SPARSE; kind++)
        for (struct heap *heap = arena->record.heaps[kind]; heap && given < wanted; heap = heap->next)
            given += heap->dirty_granules > 0 ? heap_trim(heap, wanted - given, for_long) : 0;
    arena->dirty_bytes -= given;
    arena_unmap_empty_heaps(arena, !arena_is_corrupt(arena));
    arena_note_use(arena, call);
    return given > 0;
}
