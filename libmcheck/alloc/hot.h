/* The hot paths of malloc, free and realloc: a slot of a size class, and the thread's own set.  Each does the
 * whole job with every check, or changes nothing and says so.  The slow path then starts afresh, and it alone
 * refills, spills and raises findings.
 *
 * `level` is always a constant, LEVEL_FAST or LEVEL_FULL, so each level's code has none of the other's.
 *
 * While a gate is open, the poison and the canary are one pattern.  So a block that has been poisoned is
 * still a sound live block, and one swap of its word frees it, with no busy state between. */
#pragma once

#include "libmcheck/alloc/sizes.h"
#include "libmcheck/arena/block.h"
#include "libmcheck/cache/thread.h"
#include "libmcheck/rt/unwind/stack.h"

HOT_INLINE vector hot_pattern(void)
{
    return vector_load(root.patterns.canary);
}

/* Checks whole chunks, and at least one.  A branch for each would cost more than an early exit saves. */
HOT_INLINE bool hot_chunks_hold(const char *start, const char *end)
{
    vector pattern = hot_pattern(), differences = vector_load(start) ^ pattern;
    while ((start += PATTERN_SIZE) < end)
        differences |= vector_load(start) ^ pattern;
    return vector_equal(differences, (vector){0});
}

HOT_INLINE void hot_fill_chunks(char *start, const char *end, vector pattern)
{
    for (; start < end; start += PATTERN_SIZE)
        vector_store(start, pattern);
}

/* What a block's records are to say of its caller. */
struct hot_origin {
    uint32_t word;  /* all but the slack; 0 if the site is not known without more work */
    uint32_t stack; /* at the full level */
};

/* Unless `may_walk`, this needs no frame, and only `caller.ip` is used. */
HOT_INLINE struct hot_origin hot_origin(enum level level, struct set *set, struct caller caller, size_t size,
                                        bool may_walk)
{
    if (level == LEVEL_FULL)
        return (struct hot_origin){word_make(SLOT_LIVE, 0, 0, 0),
                                   stack_capture(caller, settings.stack_depth)};
    if (may_walk)
        return (struct hot_origin){
            .word = word_make(SLOT_LIVE, 0, 0, site_allocating_inline(&set->sites, caller, size))};
    const struct site_entry *entry = site_allocating_entry(&set->sites, caller.ip);
    if (unlikely(entry->key != caller.ip))
        return (struct hot_origin){0};
    if (entry->word == 0)
        __builtin_unreachable(); /* which spares the callers' test */
    return (struct hot_origin){.word = entry->word};
}

/* The magazine for a block of this size, if it has a slot to give. */
HOT_INLINE struct magazine *hot_magazine(enum level level, struct set *set, size_t size)
{
    if (unlikely(size >= CLASS_TABLE_LIMIT) &&
        (level == LEVEL_FULL || size > LARGEST_CLASS_REQUEST || size >= TUNABLE(mmap_threshold)))
        return NULL;
    struct magazine *magazine = &set->magazines[class_of(size + red_zone_at(level, size) - 1)];
    return likely(magazine_can_take(magazine)) ? magazine : NULL;
}

HOT_INLINE bool hot_poison_holds(enum level level, struct cached_slot slot, size_t slot_size)
{
    if (level == LEVEL_FAST)
        return fast_poison_holds(slot.address, slot_size, hot_pattern());
    /* A slot that has never been a block has poison only at its start. */
    const char *fence = slot.address + slot_size - FULL_FENCE;
    return hot_chunks_hold(slot.address,
                           word_is_free_as(word_load(slot.word), FREE_FRESH) ? slot.address : fence) &&
           hot_chunks_hold(fence, fence);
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
HOT_INLINE void *hot_issue(enum level level, struct cached_slot slot, size_t slot_size, size_t size,
                           struct hot_origin origin)
{
    char *canary = slot.address + align_down(size, PATTERN_SIZE);
    if (level == LEVEL_FAST) {
        vector_store(canary, hot_pattern());
    } else {
        /* The poison of a slot that has been freed serves as the canary. */
        if (word_is_free_as(word_load(slot.word), FREE_FRESH))
            hot_fill_chunks(canary, slot.address + slot_size - FULL_FENCE, hot_pattern());
        __atomic_store_n(slot.word, word_make(SLOT_BUSY, 0, 0, 0), __ATOMIC_RELAXED);
        __atomic_thread_fence(__ATOMIC_RELEASE); /* as in slot_issue */
        vector junk = vector_load(junk_pattern);
        hot_fill_chunks(slot.address, canary, junk);
        vector_store(canary, vector_splice(junk, hot_pattern(), size % PATTERN_SIZE));
        const struct span *span = page_map_span_of(slot.address);
        struct slot_detail *detail = &span->details[slot.word - span->words];
        __builtin_prefetch(detail + CACHE_LINE / sizeof *detail, 1);
        *detail = (struct slot_detail){.slack = (uint32_t)(slot_size - size), .allocated_at = origin.stack};
    }
    word_publish(slot.word, hot_word_with_slack(origin.word, slot.address, slot_size - size));
    if (!slot.address)
        __builtin_unreachable();
    return slot.address;
}

HOT_INLINE void *hot_take(enum level level, struct thread *thread, struct magazine *magazine, size_t size,
                          struct hot_origin origin)
{
    struct cached_slot slot = magazine_peek(magazine);
    size_t slot_size = magazine->slot_size;
    if (level == LEVEL_FULL && choice_wants(origin.stack, thread_allocations(thread) + 1))
        return NULL;
    if (unlikely(!hot_poison_holds(level, slot, slot_size)) || unlikely(--thread->countdown < 0))
        return NULL;
    magazine_drop_top(magazine);
    /* What has been through the long quarantine is no longer in the processor's cache. */
    if (level == LEVEL_FULL && magazine_can_take(magazine)) {
        __builtin_prefetch(magazine_peek(magazine).word, 1);
        __builtin_prefetch(magazine_peek(magazine).address + slot_size - 1, 1);
    }
    return hot_issue(level, slot, slot_size, size, origin);
}

HOT_INLINE void *hot_allocate(enum level level, size_t size, enum family family, struct caller caller,
                              bool may_walk)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return NULL;
    struct set *set = thread_gate(thread, level);
    struct magazine *magazine;
    struct hot_origin origin;
    void *block = NULL;
    if (likely(set) && likely(magazine = hot_magazine(level, set, size)) &&
        likely((origin = hot_origin(level, set, caller, size, may_walk)).word)) {
        origin.word |= word_make(0, family, 0, 0);
        block = hot_take(level, thread, magazine, size, origin);
    }
    return thread_finish(thread, block);
}

/* Whether `pointer` is a block that the hot path may handle, and passes every check of its level. */
HOT_INLINE bool hot_find(enum level level, void *pointer, enum family family, size_t given_size,
                         struct block *block)
{
    if (unlikely(!block_find(pointer, true, block)))
        return false;
    if (level == LEVEL_FAST)
        return fast_canaries_hold(block, hot_pattern());
    const char *after = block->address + align_down(block->size, PATTERN_SIZE);
    const char *fence = block->address + block->span->slot_size - FULL_FENCE;
    return word_variant(block->word) == family &&
           (given_size == SIZE_NOT_GIVEN || given_size == block->size) &&
           hot_chunks_hold(block->address - FULL_FENCE, block->address) && hot_chunks_hold(fence, fence) &&
           vector_equal_from(vector_load(after), hot_pattern(), block->size % PATTERN_SIZE) &&
           (after == fence || hot_chunks_hold(after + PATTERN_SIZE,
                                              block->address + span_canary_end(block->span, block->size)));
}

/* A freed slot goes to its magazine, or at the full level to the long quarantine. */
HOT_INLINE bool hot_has_room(enum level level, struct set *set, const struct span *span)
{
    return likely(level == LEVEL_FAST ? !magazine_is_full(&set->magazines[span->size_class])
                                      : quarantine_has_room(&set->batch, span->slot_size));
}

/* Poisons a block and makes it free.  False if it was not `claimed`, and another thread has freed it first.
 */
HOT_INLINE bool hot_give(enum level level, struct set *set, const struct block *block,
                         struct hot_origin origin, bool claimed)
{
    struct span *span = block->span;
    struct cached_slot slot = {block->address, &span->words[block->index]};
    struct magazine *magazine = &set->magazines[span->size_class];
    if (level == LEVEL_FAST) {
        vector_store(slot.address, hot_pattern());
    } else {
        hot_fill_chunks(slot.address, slot.address + span->slot_size - FULL_FENCE, hot_pattern());
        __atomic_store_n(&span->details[block->index].freed_at, origin.stack,
                         __ATOMIC_RELAXED); /* the word publishes it */
    }
    uint32_t word = word_with_slack_of(origin.word, block->word);
    if (claimed)
        word_publish(slot.word, word);
    else if (unlikely(!block_swap_word(block, word)))
        return false;
    if (level == LEVEL_FAST)
        magazine_add(magazine, slot);
    else
        quarantine_put(&set->batch, slot.address, span->slot_size);
    return true;
}

/* At the full level, the caller's stack.  A block that is being freed is often not in the processor's cache,
 * so it is fetched meanwhile. */
HOT_INLINE uint32_t hot_freeing_stack(enum level level, const char *pointer, struct caller caller)
{
    if (level == LEVEL_FAST)
        return 0;
    const struct span *span = page_map_find(pointer);
    if (likely(span)) {
        size_t index = span_slot_index(span, pointer) % MAX_SPAN_SLOTS;
        __builtin_prefetch(&span->words[index], 1);
        __builtin_prefetch((void *)((uintptr_t)span->details + index * sizeof *span->details), 1);
        __builtin_prefetch(pointer - FULL_FENCE, 1);
        __builtin_prefetch(pointer + span->slot_size / 2, 1);
        __builtin_prefetch(pointer + span->slot_size - 1, 1);
    }
    return stack_capture(caller, settings.stack_depth);
}

HOT_INLINE bool hot_free_into(enum level level, struct set *set, void *pointer, enum family family,
                              size_t given_size, struct caller caller)
{
    struct hot_origin origin = {word_make(SLOT_FREE, FREE_RELEASED, 0, 0),
                                hot_freeing_stack(level, pointer, caller)};
    struct block block;
    if (unlikely(!hot_find(level, pointer, family, given_size, &block)))
        return false;
    if (level == LEVEL_FAST) {
        const struct site_entry *entry = site_freeing_entry(&set->sites, caller.ip, word_site(block.word));
        if (unlikely(entry->key != site_freeing_key(caller.ip, word_site(block.word))))
            return false;
        origin.word = entry->word;
    }
    return hot_has_room(level, set, block.span) && hot_give(level, set, &block, origin, false);
}

/* At the fast level this needs no frame, and only `caller.ip` is used. */
HOT_INLINE bool hot_free(enum level level, void *pointer, enum family family, size_t given_size,
                         struct caller caller)
{
    struct thread *thread = current_thread;
    if (!thread_enter(thread))
        return false;
    struct set *set = thread_gate(thread, level);
    bool freed = likely(set) && hot_free_into(level, set, pointer, family, given_size, caller);
    return thread_finish(thread, freed ? thread : NULL);
}

/* hot_allocate and hot_free for the full level, out of line. */
void *hot_allocate_at_full(size_t size, enum family family, const struct caller *caller);
bool hot_free_at_full(void *pointer, enum family family, size_t given_size, const struct caller *caller);

/* At either level.  `size` is not 0. */
void *hot_reallocate(void *pointer, size_t size, const struct caller *caller);
