#include "libmcheck/arena/block.h"

#include "libmcheck/pages/settings.h"

/* Much of a block this large may never have been touched, and one call is cheaper than a fault a page. */
#define POPULATED_FROM (128 * KIB)

static bool holds(const uint8_t *pattern, const char *start, size_t size)
{
    return pattern_match(pattern, (const uint8_t *)start, (uintptr_t)start, size) == size;
}

static bool fence_holds(const struct span *span, const char *slot)
{
    return holds(root.patterns.canary, slot + span->slot_size - span->fence, span->fence);
}

bool block_canaries_hold(const struct block *block)
{
    const struct span *span = block->span;
    if (unlikely(span->flags & SPAN_NO_CANARIES))
        return true;
    if (!(span->flags & SPAN_FULL_CHECKS))
        return fast_canaries_hold(block, vector_load(root.patterns.canary));
    size_t before = block->index > 0 ? span->fence : span->lead;
    return holds(root.patterns.canary, block->address + block->size,
                 span_canary_end(span, block->size) - block->size) &&
           fence_holds(span, block->address) && holds(root.patterns.canary, block->address - before, before);
}

bool slot_poison_holds(const struct span *span, size_t index)
{
    const char *slot = span_slot(span, index);
    uint32_t word = word_load(&span->words[index]);
    size_t length = span_slot_poison_end(span, word);
    if (span_slot_is_thinned(span, word))
        return holds(zero_pattern, slot, length);
    return holds(root.patterns.poison, slot, length) && fence_holds(span, slot);
}

size_t span_first_unpoisoned(const struct span *span, size_t index, size_t limit)
{
    bool fast = span->fence == FAST_FENCE;
    vector poison = vector_load(root.patterns.poison);
    for (; index < limit; index++)
        if (!(fast && fast_poison_holds(span_slot(span, index), span->slot_size, poison)) &&
            !slot_poison_holds(span, index))
            break;
    return index;
}

void slot_issue(struct span *span, size_t index, size_t size, enum family family, struct origin origin)
{
    size_t slack = span->slot_size - size;
    __atomic_store_n(&span->words[index], word_make(SLOT_BUSY, 0, 0, 0), __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE); /* pairs with the verifier's fence: busy, and only then bytes */

    /* Not the fence, which is there already, and which may hold evidence against the next block. */
    size_t end = min_size(span_canary_end(span, size), span->slot_size - span->fence);
    pattern_fill(root.patterns.canary, span_slot(span, index) + size, end - size);
    if (span->details)
        span->details[index] = (struct slot_detail){.slack = (uint32_t)slack, .allocated_at = origin.stack};
    word_publish(&span->words[index], word_make(SLOT_LIVE, family, slack, origin.site));
}

void block_note_altered(const char *start, size_t length, bool hides_bytes)
{
    struct span *span = page_map_find(start);
    if (!span || (uintptr_t)start - (uintptr_t)span->start >= span->length)
        return;
    span_leave_hot_path(span);
    size_t offset = (uintptr_t)start - (uintptr_t)span->base,
           size = slot_block_size(span, 0, word_load(span->words));
    bool covers_canary =
        span->kind != SPAN_SLOTS && (offset > size || align_up(length, root.page_size) > size - offset);
    span->flags |= SPAN_ALTERED | (hides_bytes && covers_canary ? SPAN_NO_CANARIES : 0u);
}

COLD bool block_renew_pages(const struct block *block)
{
    struct span *span = block->span;
    bool shares_pages = span->kind == SPAN_SLOTS;
    uintptr_t start = shares_pages ? align_up((uintptr_t)block->address, root.page_size)
                                   : align_down((uintptr_t)span->base - span->lead, root.page_size);
    uintptr_t end = align_down((uintptr_t)block->address + span->slot_size, root.page_size);
    if (start < end && !os_renew((void *)start, end - start))
        return false;
    pattern_fill(root.patterns.canary, block->address + span->slot_size - span->fence, span->fence);
    if (!shares_pages) {
        pattern_fill(root.patterns.canary, span->base - span->lead, span->lead);
        span->flags &= ~(uint32_t)(SPAN_ALTERED | SPAN_NO_CANARIES | SPAN_MARKED | SPAN_FILLED | SPAN_HUGE);
    }
    return true;
}

void block_poison(const struct block *block)
{
    size_t end = span_poison_end(block->span);
    if (unlikely(end >= POPULATED_FROM)) {
        uintptr_t first_page = align_down((uintptr_t)block->address, root.page_size);
        os_advise((void *)first_page, (uintptr_t)block->address + end - first_page, MADV_POPULATE_WRITE);
    }
    pattern_fill(root.patterns.poison, block->address, end);
    size_t perturb = TUNABLE(perturb);
    if (perturb && block->size > end)
        memset(block->address + end, (int)perturb, block->size - end);
}

void block_mark_free(const struct block *block, enum free_variant variant, struct origin origin)
{
    struct span *span = block->span;
    if (span->flags & SPAN_STACKS)
        span->details[block->index].freed_at = origin.stack;
    word_publish(&span->words[block->index],
                 word_make(SLOT_FREE, variant, word_slack(block->word), origin.site));
}
