#include "libmcheck/alloc/reset.h"

#include "libmcheck/alloc/bump.h"
#include "libmcheck/alloc/release.h"
#include "libmcheck/arena/arenas.h"

#include <string.h>

enum { SLOTS_AHEAD = 6 }; /* how far a reset prefetches */

/* The fast level's hot free, for a whole span.  No other thread may free a context's blocks, so no word need
 * be swapped.  Returns false if it has left any block for the slow path. */
static bool free_sound_blocks(struct span *span, size_t count, struct set *set, const struct caller *caller)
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
            !fast_canaries_hold(&block, pattern)) {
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
    size_t count = span == class->span ? context_next_index(class) : span->used_count;
    struct set *set = thread_gate(call->thread, LEVEL_FAST);
    bool done = set && !(span->flags & SPAN_ALTERED) && free_sound_blocks(span, count, set, &call->caller);
    for (size_t index = 0; !done && index < count && !call->failed; index++)
        if (word_state(span->words[index]) == SLOT_LIVE)
            heap_release(call, span_slot(span, index), FAMILY_MALLOC, SIZE_NOT_GIVEN);
    /* Slots that wait in the context's quarantine go back with their spans. */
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
