#include "libmcheck/alloc/sweep.h"

#include "libmcheck/alloc/contexts.h"
#include "libmcheck/alloc/idle.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/cache/threads.h"

static void verify_arena(struct verifier *verifier, struct view *view, const struct arena *arena)
{
    for (unsigned kind = 0; kind < HEAP_KINDS; kind++) {
        for (const struct heap *heap = arena->record.heaps[kind]; heap; heap = heap->next) {
            struct heap_view opened;
            if (!verify_reading(verifier, heap_open(view, (uintptr_t)heap, &opened), (uintptr_t)heap,
                                (uint16_t)arena->record.id, "heap"))
                break;
            verify_heap(verifier, view, &opened);
        }
    }
}

void sweep_verify(struct verifier *verifier)
{
    struct view view = root_view();
    verifier->settled = true;
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena)) {
        arena_lock(arena);
        verify_arena(verifier, &view, arena);
        arena_unlock(arena);
    }
    lock_rank(RANK_MAPPED);
    for (const struct span *span = root.mapped; span; span = span->next) {
        struct span_view opened;
        if (!verify_reading(verifier, span_open(&view, NULL, (uintptr_t)span, &opened), (uintptr_t)span,
                            NO_ARENA, "span"))
            break;
        verify_span(verifier, &opened);
    }
    unlock_rank(RANK_MAPPED);
}

static void visit_arena(const struct arena *arena, span_visitor *visit, void *context)
{
    struct view view = root_view();
    struct heap_view opened;
    struct span_view span;
    for (unsigned kind = 0; kind < HEAP_KINDS; kind++) {
        const struct heap *heap = arena->record.heaps[kind];
        for (; heap && heap_open(&view, (uintptr_t)heap, &opened) == READ_OK; heap = heap->next) {
            uint64_t address;
            for (uint32_t granule = 0; (address = heap_next_span(&opened, &granule)) != 0; granule++)
                if (span_open(&view, &opened, address, &span) == READ_OK)
                    visit(context, &span);
        }
    }
}

static void visit_mapped(span_visitor *visit, void *context)
{
    struct view view = root_view();
    struct span_view opened;
    for (const struct span *span = root.mapped;
         span && span_open(&view, NULL, (uintptr_t)span, &opened) == READ_OK; span = span->next)
        visit(context, &opened);
}

void sweep_spans(span_visitor *visit, void *context)
{
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena)) {
        arena_lock(arena);
        visit_arena(arena, visit, context);
        arena_unlock(arena);
    }
    lock_rank(RANK_MAPPED);
    visit_mapped(visit, context);
    unlock_rank(RANK_MAPPED);
}

void sweep_spans_locked(span_visitor *visit, void *context)
{
    for (struct arena *arena = arenas_first(); arena; arena = arenas_next(arena))
        visit_arena(arena, visit, context);
    visit_mapped(visit, context);
}

void heap_lock_all(void)
{
    lock_rank(RANK_CONTEXTS);
    lock_rank(RANK_PERIOD);
    lock_rank(RANK_THREADS);
    sets_lock_all();
    lock_rank(RANK_QUARANTINE);
    arenas_lock_all();
    lock_rank(RANK_MAPPED);
    lock_rank(RANK_SITES);
}

void heap_unlock_all(void)
{
    unlock_rank(RANK_SITES);
    unlock_rank(RANK_MAPPED);
    arenas_unlock_all();
    unlock_rank(RANK_QUARANTINE);
    sets_unlock_all();
    unlock_rank(RANK_THREADS);
    unlock_rank(RANK_PERIOD);
    unlock_rank(RANK_CONTEXTS);
}
