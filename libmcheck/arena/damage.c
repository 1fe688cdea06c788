#include "libmcheck/arena/damage.h"

#include "libmcheck/format/diagnose.h"

#define EVIDENCE_BOUND (16 * MIB)

static size_t evidence_bytes;

static uint16_t arena_of(const struct span *span)
{
    return span->heap ? span->heap->arena : NO_ARENA;
}

bool damage_examine(struct call *call, const struct span *span, size_t index, uint32_t word,
                    enum moment moment)
{
    struct view view;
    struct span_view opened;
    if (root_open_span(span, &view, &opened) != READ_OK)
        diagnose_metadata((uintptr_t)span, arena_of(span), "span", &call->finding);
    else if (!diagnose_slot(&opened, index, word, BLAME_THIS, &call->finding))
        return false;
    call_fail(call, moment);
    return true;
}

bool damage_may_retire(struct span *span)
{
    /* A retired slot may come to pin its whole span. */
    if (__atomic_load_n(&evidence_bytes, __ATOMIC_RELAXED) + span->length > EVIDENCE_BOUND)
        return false;
    __atomic_fetch_add(&evidence_bytes, span->length, __ATOMIC_RELAXED);
    span->flags |= SPAN_EVIDENCE;
    return true;
}

void damage_mend(const struct span *span, size_t index)
{
    char *slot = span_slot(span, index);
    size_t before = index > 0 ? span->fence : span->lead;
    pattern_fill(root.patterns.canary, slot - before, before);
    pattern_fill(root.patterns.canary, slot + span->slot_size - span->fence, span->fence);
}

bool damage_retire_free_slot(struct span *span, size_t index)
{
    uint32_t word = word_load(&span->words[index]);
    if (!damage_may_retire(span)) {
        pattern_fill(span_slot_is_thinned(span, word) ? zero_pattern : root.patterns.poison,
                     span_slot(span, index), span_slot_poison_end(span, word));
        damage_mend(span, index);
        return false;
    }
    word_publish(&span->words[index], word_freed_as(word, FREE_RETIRED));
    return true;
}

bool damage_verify_free_slots(struct arena *arena, struct call *call, struct span *span, size_t index,
                              size_t limit)
{
    for (;; index++) {
        index = span_first_unpoisoned(span, index, limit);
        if (index == limit)
            return true;
        if (damage_examine(call, span, index, span->words[index], MOMENT_PURGE))
            break;
    }
    bool was_thinned = span_slot_is_thinned(span, span->words[index]);
    if (!damage_retire_free_slot(span, index))
        return true;
    arena->thinned_bytes -= was_thinned ? span->slot_size : 0;
    span_withdraw(span, index);
    arena->issued_bytes += span->slot_size;
    return false;
}

struct block_record damage_record_of(const struct block *block)
{
    struct view view;
    struct span_view opened;
    if (root_open_span(block->span, &view, &opened) != READ_OK)
        return (struct block_record){.arena = arena_of(block->span)};
    return span_block(&opened, block->index, block->word);
}
