/* One block: the one place that turns a pointer into checked metadata, and the steps that change a slot's
 * state.  None of them needs a lock: whoever swaps a slot's word has the slot to itself. */
#pragma once

#include "libmcheck/arena/span.h"
#include "libmcheck/format/pattern.h"
#include "libmcheck/pages/page_map.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/rt/os/os.h"

struct block {
    char *address;
    struct span *span;
    size_t index;
    uint32_t word; /* as it was when the block was found */
    size_t size;
};

/* Where a call came from.  A span keeps either the site, in each word, or the stack, in each detail. */
struct origin {
    uint32_t site;
    uint32_t stack;
};

/* The size of the block that a live or freed slot's word stands for. */
HOT_INLINE size_t slot_block_size(const struct span *span, size_t index, uint32_t word)
{
    size_t slack = word_slack(word);
    return span->slot_size - (likely(slack != SLACK_WIDE) ? slack : span->details[index].slack);
}

/* Whether `pointer` is the start of a live block; if `hot`, of one that the hot path may handle. */
HOT_INLINE bool block_find(void *pointer, bool hot, struct block *block)
{
    /* The canaries are checked next, and can be fetched while the span is looked up. */
    __builtin_prefetch((char *)pointer - 1);
    struct span *span = page_map_find(pointer);
    if (unlikely(!span))
        return false;
    size_t index = span_slot_index(span, pointer);
    if (unlikely(index >= (hot ? __atomic_load_n(&span->hot_slots, __ATOMIC_RELAXED) : span->slot_count)) ||
        unlikely(hot ? !span_slot_starts_at(span, pointer) : span_slot(span, index) != pointer))
        return false;
    /* So can the slot's end, where the second canary usually is, while the word is. */
    if (hot)
        __builtin_prefetch((char *)pointer + span->slot_size - 1);
    uint32_t word = word_load(&span->words[index]);
    if (unlikely(word_state(word) != SLOT_LIVE))
        return false;
    *block = (struct block){pointer, span, index, word, slot_block_size(span, index, word)};
    return true;
}

/* The fast level's checks of a live block: the canary after the block, and the byte before it. */
HOT_INLINE bool fast_canaries_hold(const struct block *block, vector canary)
{
    vector after = vector_load(block->address + align_down(block->size, PATTERN_SIZE));
    return likely(vector_equal_from(after, canary, block->size % PATTERN_SIZE)) &&
           likely((uint8_t)block->address[-1] == root.patterns.canary[PATTERN_SIZE - 1]);
}

HOT_INLINE bool fast_fence_holds(const char *slot, size_t slot_size)
{
    return likely((uint8_t)slot[slot_size - 1] == root.patterns.canary[PATTERN_SIZE - 1]);
}

/* The fast level's checks of a free slot: the poison at its start, and its last byte. */
HOT_INLINE bool fast_poison_holds(const char *slot, size_t slot_size, vector poison)
{
    return likely(vector_equal(vector_load(slot), poison)) && fast_fence_holds(slot, slot_size);
}

/* Replaces the slot's word, unless another thread has: so of two racing frees, exactly one succeeds. */
HOT_INLINE bool block_swap_word(const struct block *block, uint32_t word)
{
    uint32_t expected = block->word;
    if (unlikely(os_is_single_threaded())) {
        __atomic_store_n(&block->span->words[block->index], word, __ATOMIC_RELEASE);
        return true;
    }
    /* Release: pairs with word_load.  Acquire: the slot's bytes are ours only once this has succeeded. */
    return __atomic_compare_exchange_n(&block->span->words[block->index], &expected, word, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

HOT_INLINE void word_publish(uint32_t *word, uint32_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE); /* pairs with word_load */
}

bool block_canaries_hold(const struct block *block);

/* Whether a free slot's poison and fence are as they were left. */
bool slot_poison_holds(const struct span *span, size_t index);

/* Among slots that the span holds, the first from `index` on of which that is not true; else `limit`. */
size_t span_first_unpoisoned(const struct span *span, size_t index, size_t limit);

/* Takes a live block from the program's hands: its word becomes busy.  False if another thread was first. */
HOT_INLINE bool block_claim(const struct block *block)
{
    return block_swap_word(block, word_make(SLOT_BUSY, 0, 0, 0));
}

/* Makes a slot that nobody else can take into a live block, or gives a claimed block a new size.  The first
 * `size` bytes are not written. */
void slot_issue(struct span *span, size_t index, size_t size, enum family family, struct origin origin);

/* The program is about to change the state of these pages, which may be a block's.  `hides_bytes` says that
 * they may become unreadable, or lose their contents.  It takes no lock. */
void block_note_altered(const char *start, size_t length, bool hides_bytes);
/* Undoes that for a claimed block, as glibc does by unmapping it, and loses the block's bytes. */
bool block_renew_pages(const struct block *block);

/* Fills a claimed block with poison. */
void block_poison(const struct block *block);

/* Publishes a claimed block as free. */
void block_mark_free(const struct block *block, enum free_variant variant, struct origin origin);
