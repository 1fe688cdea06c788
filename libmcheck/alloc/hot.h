/* The hot paths of malloc, free and realloc: the fast level, a thread's own set, a slot of a size class.
 * Each does the whole job with every check, or changes nothing and says so.  The general path then starts
 * again, and it alone refills, spills and raises findings. */
#pragma once

#include "libmcheck/arena/block.h"
#include "libmcheck/cache/thread.h"
#include "libmcheck/pages/settings.h"

/* While a gate is open the poison is the canary.  So a block that has been poisoned is still a sound live
 * block, and one swap of its word frees it, with no busy state between. */
HOT_INLINE vector hot_pattern(void)
{
    return vector_load(root.patterns.canary);
}

/* Adds the slack to a live word that has none. */
HOT_INLINE uint32_t hot_word_with_slack(uint32_t word, const char *address, size_t slack)
{
    if (unlikely(slack >= SLACK_WIDE)) {
        struct span *span = page_map_span_of(address);
        span->details[span_slot_index(span, address)].slack = (uint32_t)slack;
    }
    return word | word_make(0, 0, slack, 0);
}

/* Makes a slot whose poison holds into a live block. */
HOT_INLINE void *hot_issue(struct cached_slot slot, size_t slot_size, size_t size, uint32_t word)
{
    vector_store(slot.address + align_down(size, PATTERN_SIZE), hot_pattern());
    word_publish(slot.word, hot_word_with_slack(word, slot.address, slot_size - size));
    if (!slot.address)
        __builtin_unreachable(); /* which spares the callers' test */
    return slot.address;
}

/* The magazine for this much room, if it has a slot to give. */
HOT_INLINE struct magazine *hot_magazine(struct set *set, size_t room)
{
    if (unlikely(room >= CLASS_TABLE_LIMIT) &&
        (room > LARGEST_CLASS_REQUEST || room >= TUNABLE(mmap_threshold)))
        return NULL;
    struct magazine *magazine = &set->magazines[class_of(room)];
    return likely(magazine_can_take(magazine)) ? magazine : NULL;
}

HOT_INLINE void *hot_take(struct thread *thread, struct magazine *magazine, size_t size, uint32_t word)
{
    struct cached_slot slot = magazine_peek(magazine);
    size_t slot_size = magazine->slot_size;
    if (unlikely(!plain_poison_holds(slot.address, slot_size, hot_pattern())) ||
        unlikely(--thread->countdown < 0))
        return NULL;
    magazine_drop_top(magazine);
    return hot_issue(slot, slot_size, size, word);
}

/* For a caller whose site is one frame, and is in the cache. */
HOT_INLINE void *hot_allocate(size_t size, enum family family, uintptr_t return_address)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread);
    void *block = NULL;
    if (likely(set)) {
        const struct site_entry *entry = site_allocating_entry(&set->sites, return_address);
        struct magazine *magazine;
        if (likely(entry->key == return_address) && likely(magazine = hot_magazine(set, size)))
            block = hot_take(thread, magazine, size, entry->word | word_make(0, family, 0, 0));
    }
    return thread_finish(thread, block);
}

HOT_INLINE bool hot_give(struct set *set, void *pointer, uintptr_t return_address)
{
    struct block block;
    vector pattern = hot_pattern();
    if (unlikely(!block_find(pointer, true, &block)) || unlikely(!plain_canaries_hold(&block, pattern)))
        return false;
    uint32_t site = word_site(block.word);
    const struct site_entry *entry = site_freeing_entry(&set->sites, return_address, site);
    struct magazine *magazine = &set->magazines[block.span->size_class];
    if (unlikely(entry->key != site_freeing_key(return_address, site)) ||
        unlikely(magazine_is_full(magazine)))
        return false;
    vector_store(block.address, pattern);
    if (unlikely(!block_swap_word(&block, word_with_slack_of(entry->word, block.word))))
        return false;
    magazine_add(magazine, (struct cached_slot){block.address, &block.span->words[block.index]});
    return true;
}

HOT_INLINE bool hot_free(void *pointer, uintptr_t return_address)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return false;
    struct set *set = thread_gate(thread);
    bool freed = likely(set) && hot_give(set, pointer, return_address);
    return thread_finish(thread, freed ? thread : NULL);
}

/* As hot_allocate, for any caller: it may walk a few frames. */
HOT_INLINE void *hot_allocate_walking(size_t size, enum family family, struct caller caller)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread);
    struct magazine *magazine = likely(set) ? hot_magazine(set, size) : NULL;
    void *block = NULL;
    if (likely(magazine)) {
        uint32_t site = site_allocating_inline(&set->sites, caller, size);
        block = hot_take(thread, magazine, size, word_make(SLOT_LIVE, family, 0, site));
    }
    return thread_finish(thread, block);
}

/* `size` is not 0. */
void *hot_reallocate(void *pointer, size_t size, const struct caller *caller);
