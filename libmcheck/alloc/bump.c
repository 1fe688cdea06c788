#include "libmcheck/alloc/bump.h"

#include "libmcheck/alloc/contexts.h"
#include "libmcheck/alloc/release.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/damage.h"
#include "libmcheck/arena/large.h"
#include "libmcheck/arena/mapped.h"
#include "libmcheck/guard/guarded.h"

enum { SLOTS_AHEAD = 6 }; /* how far a reset prefetches */

static void adopt(struct context *context, struct span *span)
{
    span->context = context->record.number;
    span_queue_add(&context->spans, span);
}

void context_disown(struct span *span)
{
    span_queue_remove(&contexts_by_number(span->context)->spans, span);
}

static size_t next_index(const struct context_class *class)
{
    return (size_t)(class->next.word - class->span->words);
}

static bool has_fresh_slot(const struct context_class *class)
{
    return class->span && next_index(class) < class->span->slot_count && !heap_is_corrupt(class->span->heap);
}

static struct span *take_freed_slot(struct context_class *class, size_t *index)
{
    while (class->with_freed && heap_is_corrupt(class->with_freed->heap))
        span_ring_remove(&class->with_freed, class->with_freed);
    struct span *span = class->with_freed;
    if (!span)
        return NULL;
    struct arena *arena = arenas_by_id(span->heap->arena);
    struct cached_slot slot;
    arena_lock(arena);
    span_take(span, &slot, 1);
    arena_unlock(arena);
    if (span->free_count == 0)
        span_ring_remove(&class->with_freed, span);
    *index = (size_t)(slot.word - span->words);
    return span;
}

static struct span *take_slot(struct context *context, struct call *call, unsigned size_class, size_t *index)
{
    struct context_class *class = &context->classes[size_class];
    if (!has_fresh_slot(class)) {
        struct span *span = take_freed_slot(class, index);
        if (span)
            return span;
        span = arena_take_whole_span(arenas_for_contexts(), call, size_class, context->record.number);
        if (!span)
            return NULL;
        adopt(context, span);
        class->span = span;
        class->slot_size = span->slot_size;
        class->next.word = span->words;
    }
    *index = next_index(class);
    span_prepare_from(class->span, *index);
    class->next = (struct cached_slot){span_slot(class->span, *index + 1), class->next.word + 1};
    class->ready_end = class->span->words + class->span->used_count;
    return class->span;
}

static void *allocate_slot(struct context *context, struct call *call, unsigned size_class,
                           const struct request *request)
{
    size_t index;
    struct span *span = take_slot(context, call, size_class, &index);
    if (!span || call->failed)
        return NULL;
    if (!slot_poison_holds(span, index) &&
        damage_examine(call, span, index, span->words[index], MOMENT_MALLOC)) {
        damage_retire_free_slot(span, index);
        return NULL;
    }
    return hand_out(span, index, request, origin_of_block(call, span, request->size));
}

static struct span *take_single(struct call *call, const struct request *request, size_t room)
{
    struct arena *arena = arenas_for_contexts();
    if (max_size(room, request->alignment) < settings_mmap_threshold())
        return large_take(arena, call, room, request->alignment);
    return mapped_take(call, room, request->alignment, false);
}

void *context_allocate(struct context *context, struct call *call, const struct request *request)
{
    if (request->size > LARGEST_REQUEST || request->alignment > LARGEST_REQUEST)
        return NULL;
    size_t wanted = max_size(request->size, request->room), room = wanted + red_zone_for(wanted);
    struct span *span = request->guarded
                            ? guarded_take(arenas_for_contexts(), call, wanted, request->alignment, false)
                            : NULL;
    unsigned size_class = class_of_aligned(room - 1, request->alignment);
    if (!span && size_class < CONTEXT_CLASSES)
        return allocate_slot(context, call, size_class, request);
    if (!span && !(span = take_single(call, request, room)))
        return NULL;
    adopt(context, span);
    return hand_out(span, 0, request, origin_with_stack(call, span));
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

/* While the gate is open, as in hot_free; and since the context is this thread's, no word need be swapped.
 * Leaves any block that is out of the ordinary. */
static bool free_plain_blocks(struct span *span, size_t count, struct set *set, const struct caller *caller)
{
    vector pattern = hot_pattern();
    uint32_t last_site = SITES, freeing_site = 0;
    size_t slot_size = span->slot_size;
    char *address = span->base;
    bool all = true;
    for (size_t index = 0; index < count; index++, address += slot_size) {
        __builtin_prefetch(address + SLOTS_AHEAD * slot_size - 1, 1);
        uint32_t word = span->words[index];
        struct block block = {.address = address, .size = slot_size - word_slack(word)};
        if (word_state(word) != SLOT_LIVE || word_slack(word) == SLACK_WIDE ||
            !plain_canaries_hold(&block, pattern)) {
            all &= word_state(word) != SLOT_LIVE;
            continue;
        }
        if (unlikely(word_site(word) != last_site))
            freeing_site = site_freeing(&set->sites, caller->ip, last_site = word_site(word));
        vector_store(address, pattern);
        word_publish(&span->words[index],
                     word_make(SLOT_FREE, FREE_RELEASED, word_slack(word), freeing_site));
    }
    return all;
}

static void free_slots(struct context *context, struct span *span, struct call *call)
{
    struct context_class *class = &context->classes[span->size_class];
    size_t count = span == class->span ? next_index(class) : span->used_count;
    struct set *set = thread_gate(call->thread);
    bool done = set && !(span->flags & SPAN_ALTERED) && free_plain_blocks(span, count, set, &call->caller);
    for (size_t index = 0; !done && index < count && !call->failed; index++)
        if (word_state(span->words[index]) == SLOT_LIVE)
            heap_release(call, span_slot(span, index), FAMILY_MALLOC, SIZE_NOT_GIVEN);
    /* Slots that wait there go back with their spans. */
    if (context->frees > 0)
        memset(context->quarantine, 0, sizeof context->quarantine);
    context->frees = 0;
    if (call->failed)
        return;

    span_ring_remove(&class->with_freed, span);
    span_queue_remove(&context->spans, span);
    if (span == class->span)
        *class = (struct context_class){.with_freed = class->with_freed};
    arena_give_whole_span(call, span);
}

void context_free_all(struct context *context, struct call *call)
{
    if (context->spans.oldest)
        arena_start_generation(arenas_for_contexts());
    struct span *span;
    while (!call->failed && (span = context->spans.oldest)) {
        if (span->kind == SPAN_SLOTS)
            free_slots(context, span, call);
        else
            heap_release(call, span->base, FAMILY_MALLOC, SIZE_NOT_GIVEN);
    }
}

void context_add_totals(const struct context *context, struct context_totals *totals)
{
    for (const struct span *span = context->spans.oldest; span; span = span->newer) {
        totals->held_bytes += span->length;
        for (size_t index = 0; index < span->used_count; index++) {
            struct block block;
            if (block_find(span_slot(span, index), false, &block)) {
                totals->blocks++;
                totals->requested_bytes += block.size;
            }
        }
    }
}
