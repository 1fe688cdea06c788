#include "libmcheck/alloc/bump.h"

#include "libmcheck/arena/arenas.h"

void context_adopt(struct context *context, struct span *span)
{
    span->context = context->record.number;
    span_queue_add(&context->spans, span);
}

void context_disown(struct span *span)
{
    span_queue_remove(&contexts_by_number(span->context)->spans, span);
}

static bool take_freed_slot(struct context_class *class, struct cached_slot *slot)
{
    while (class->with_freed && heap_is_corrupt(class->with_freed->heap))
        span_ring_remove(&class->with_freed, class->with_freed);
    struct span *span = class->with_freed;
    if (!span)
        return false;
    struct arena *arena = arenas_by_id(span->heap->arena);
    arena_lock(arena);
    span_take(span, slot, 1);
    arena_unlock(arena);
    if (span->free_count == 0)
        span_ring_remove(&class->with_freed, span);
    return true;
}

bool context_take_slot(struct context *context, struct arena *arena, struct call *call, unsigned size_class,
                       struct cached_slot *slot)
{
    struct context_class *class = &context->classes[size_class];
    struct span *span = class->span;
    if (!span || context_next_index(class) == span->slot_count || heap_is_corrupt(span->heap)) {
        if (take_freed_slot(class, slot))
            return true;
        span = arena_take_whole_span(arena, call, size_class, context->record.number);
        if (!span)
            return false;
        context_adopt(context, span);
        class->span = span;
        class->slot_size = span->slot_size;
        class->next = (struct cached_slot){span->base, span->words};
    }
    span_prepare_from(span, context_next_index(class));
    *slot = class->next;
    class->next = (struct cached_slot){slot->address + span->slot_size, slot->word + 1};
    class->ready_end = span->words + span->used_count;
    return true;
}

void context_keep_slot(const struct block *block)
{
    struct context *context = contexts_by_number(block->span->context);
    char **place = &context->quarantine[context->frees++ % CONTEXT_QUARANTINE], *leaving = *place;
    *place = block->address;
    if (!leaving)
        return;
    struct span *span = page_map_span_of(leaving);
    struct arena *arena = arenas_by_id(span->heap->arena);
    arena_lock(arena);
    span_give(span, span_slot_index(span, leaving));
    arena_unlock(arena);
    if (!span->next)
        span_ring_append(&context->classes[span->size_class].with_freed, span);
}
