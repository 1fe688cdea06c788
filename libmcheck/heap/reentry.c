#include "libmcheck/heap/reentry.h"

#include "libmcheck/heap/arenas.h"
#include "libmcheck/heap/large.h"
#include "libmcheck/heap/supply.h"
#include "libmcheck/rt/os/signals.h"

static void *allocate(struct call *call, const struct request *request)
{
    if (request->size > LONGEST_SPAN || request->alignment > LONGEST_SPAN)
        return NULL;
    struct arena *arena = arenas_fallback();
    size_t room = request->size + red_zone_for(request->size);
    unsigned size_class = class_of_aligned(room - 1, request->alignment);
    if (size_class == NO_CLASS) {
        struct span *span = large_take(arena, call, room, request->alignment);
        return span ? hand_out(span, 0, request, (struct origin){0}) : NULL;
    }
    struct cached_slot slot;
    if (arena_take_slots(arena, call, size_class, &slot, 1) == 0)
        return NULL;
    struct span *span = page_map_span_of(slot.address);
    return hand_out(span, (size_t)(slot.word - span->words), request, (struct origin){0});
}

static void release(struct call *call, void *pointer)
{
    struct block block;
    if (!block_find(pointer, false, &block) || !block_claim(&block))
        return;
    struct span *span = block.span;
    block_poison(&block);
    block_mark_free(&block, FREE_RELEASED, (struct origin){.site = word_site(block.word)});
    if (span->kind != SPAN_GUARDED && span->heap && span->heap->arena == FALLBACK_ARENA)
        arena_give_slots(call, &(struct cached_slot){block.address, &span->words[block.index]}, 1);
}

/* No handler may interrupt these two in turn, or jump out of them: it would find the fallback arena locked.
 */

void *reentry_allocate(struct call *call, const struct request *request)
{
    signal_mask mask = signals_block_all();
    void *block = allocate(call, request);
    signals_restore(mask);
    return block;
}

void reentry_release(struct call *call, void *pointer)
{
    signal_mask mask = signals_block_all();
    release(call, pointer);
    signals_restore(mask);
}
