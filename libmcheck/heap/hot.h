/* The hot paths of malloc, free and realloc: the fast level, a thread's own set, a slot of a size class.
 * Each does the whole job with every check, or changes nothing and says so.  The general path then starts
 * again, and it alone refills, spills and raises findings. */
#pragma once

#include "libmcheck/heap/block.h"
#include "libmcheck/heap/settings.h"
#include "libmcheck/heap/thread.h"

/* While a gate is open the poison is the canary.  So a block that has been poisoned is still a sound live
 * block, and one swap of its word frees it, with no busy state between. */
HOT_INLINE vector hot_pattern(void)
{
    return vector_load(root.patterns.canary);
}

HOT_INLINE uint32_t hot_live_word(const char *address, size_t slack, enum family family, uint32_t site)
{
    if (likely(slack < SLACK_WIDE))
        return word_make(SLOT_LIVE, family, slack, site);
    struct span *span = page_map_span_of(address);
    span->details[span_slot_index(span, address)].slack = (uint32_t)slack;
    return word_make(SLOT_LIVE, family, SLACK_WIDE, site);
}

HOT_INLINE bool hot_has_class_for(size_t room)
{
    return likely(room < CLASS_TABLE_LIMIT) ||
           (room <= LARGEST_CLASS_REQUEST && room < TUNABLE(mmap_threshold));
}

HOT_INLINE void *hot_take(struct thread *thread, struct set *set, size_t size, size_t room,
                          enum family family, uint32_t site)
{
    struct magazine *magazine = &set->magazines[class_of(room)];
    if (unlikely(!magazine_can_take(magazine)))
        return NULL;
    struct cached_slot slot = magazine_peek(magazine);
    size_t slot_size = magazine->slot_size;
    vector pattern = hot_pattern();
    if (unlikely(!plain_poison_holds(slot.address, slot_size, pattern)) || unlikely(--thread->countdown < 0))
        return NULL;
    magazine_drop_front(magazine);
    vector_store(slot.address + align_down(size, PATTERN_SIZE), pattern);
    word_publish(slot.word, hot_live_word(slot.address, slot_size - size, family, site));
    return slot.address;
}

/* For a caller whose site is one frame, and is in the cache. */
HOT_INLINE void *hot_allocate(size_t size, enum family family, uintptr_t return_address)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread);
    void *block = NULL;
    if (likely(set) && likely(hot_has_class_for(size))) {
        const struct site_entry *entry = site_entry_for(&set->sites, return_address);
        if (likely(entry->key == return_address))
            block = hot_take(thread, set, size, size, family, entry->site);
    }
    thread_leave(thread);
    return block;
}

HOT_INLINE bool hot_give(struct set *set, void *pointer, uintptr_t return_address)
{
    struct block block;
    vector pattern = hot_pattern();
    if (unlikely(!block_find(pointer, true, &block)) || unlikely(!plain_canaries_hold(&block, pattern)))
        return false;
    uint64_t key = site_key_freeing(return_address, word_site(block.word));
    const struct site_entry *entry = site_entry_for(&set->sites, key);
    struct magazine *magazine = &set->magazines[block.span->size_class];
    if (unlikely(entry->key != key) || unlikely(magazine_is_full(magazine)))
        return false;
    vector_store(block.address, pattern);
    if (unlikely(!block_swap_word(&block,
                                  word_make(SLOT_FREE, FREE_RELEASED, word_slack(block.word), entry->site))))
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
    thread_leave(thread);
    return freed;
}

/* As hot_allocate, for any caller: it may walk a few frames. */
HOT_INLINE void *hot_allocate_walking(size_t size, enum family family, struct caller caller)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread);
    void *block = NULL;
    if (likely(set && hot_has_class_for(size)))
        block = hot_take(thread, set, size, size, family, site_allocating_inline(&set->sites, caller, size));
    thread_leave(thread);
    return block;
}

/* `size` is not 0. */
void *hot_reallocate(void *pointer, size_t size, const struct caller *caller);
