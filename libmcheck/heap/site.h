/* Sites: the table that gives each (allocating stack, freeing stack) a number small enough for a slot's
 * word, and the cache in front of it that the hot path reads.
 *
 * One return address names only the wrapper in a program that wraps malloc.  So a return address is first
 * on trial, and its blocks get a few more frames.  It keeps them if it shows both several sizes and several
 * callers, and otherwise drops to one.  So does a wrapper that has had its allowance of walks for this
 * period, which bounds their cost.  Either starts again whenever it makes the heap grow, since those are the
 * blocks that a core will be asked about. */
#pragma once

#include "libmcheck/format/slot.h"
#include "libmcheck/rt/stack_step.h"

enum { SITE_ENTRY_BITS = 10, SITE_STEP_BITS = 10, SITE_DEPTH = 4 };

enum site_evidence { SEEN_ONCE = 1, SEVERAL_SIZES = 2, SEVERAL_CALLERS = 4, IS_A_WRAPPER = 7 };

/* A site of one allocating frame, or a freeing site. */
struct site_entry {
    uint64_t key;
    uint32_t site;
};

/* One frame of a deeper site, and the rule that leads to the next. */
struct site_step {
    uint64_t key;
    uint32_t stack;
    uint32_t site; /* of the stack that ends here; 0 until that is wanted */
    struct stack_rule rule;

    /* The trial, in a first frame. */
    uint16_t calls_left;
    uint32_t last_site;
    uint16_t last_size;
    uint8_t evidence;
};

/* Each set of magazines has its own, so nothing in it is shared. */
struct site_cache {
    struct site_entry entries[1 << SITE_ENTRY_BITS];
    struct site_step steps[1 << SITE_STEP_BITS];
};

/* The keys.  An allocating site's is its return address, which leaves the high bits free for a number. */

HOT_INLINE uint64_t site_key_freeing(uintptr_t return_address, uint32_t allocating_site)
{
    return ~(return_address ^ (uint64_t)allocating_site << (32 + WORD_SITE_SHIFT));
}

HOT_INLINE uint64_t site_key_outer(uintptr_t return_address, uint32_t inner_stack)
{
    return return_address ^ (uint64_t)inner_stack << (64 - STACK_NUMBER_BITS);
}

HOT_INLINE size_t site_hash(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

HOT_INLINE struct site_entry *site_entry_for(struct site_cache *cache, uint64_t key)
{
    return &cache->entries[site_hash(key, SITE_ENTRY_BITS)];
}

HOT_INLINE struct site_step *site_step_for(struct site_cache *cache, uint64_t key)
{
    return &cache->steps[site_hash(key, SITE_STEP_BITS)];
}

/* Walks on from a first frame through the cache alone.  Returns 0 if anything is missing there. */
HOT_INLINE uint32_t site_by_steps(struct site_cache *cache, const struct site_step *step, struct caller frame)
{
    uintptr_t end = stack_known_end(frame.sp);
#pragma GCC unroll 4
    for (unsigned depth = 1; depth < SITE_DEPTH; depth++) {
        if (unlikely(!stack_step_within(&frame, &step->rule, end)))
            return step->rule.kind == STACK_RULE_NONE ? step->site : 0;
        uint64_t key = site_key_outer(frame.ip, step->stack);
        step = site_step_for(cache, key);
        if (unlikely(step->key != key))
            return 0;
    }
    return step->site;
}

/* The site of a block that `caller` is allocating; 0 when the table is full.  `growing` says that its slot
 * has never been used. */
uint32_t site_allocating(struct site_cache *cache, const struct caller *caller, size_t size, bool growing);

/* The same, and quicker for a known wrapper. */
HOT_INLINE uint32_t site_allocating_inline(struct site_cache *cache, struct caller caller, size_t size)
{
    struct site_step *first = site_step_for(cache, caller.ip);
    if (likely(first->key == caller.ip && first->evidence == IS_A_WRAPPER && first->calls_left > 0 &&
               site_entry_for(cache, caller.ip)->key != caller.ip)) {
        uint32_t site = site_by_steps(cache, first, caller);
        first->calls_left--;
        if (likely(site != 0))
            return site;
    }
    return site_allocating(cache, &(struct caller){caller.ip, caller.sp, caller.bp}, size, false);
}

/* Gives each wrapper a new allowance. */
void site_cache_start_period(struct site_cache *cache);

/* The site of a block once `caller` has freed it.  With the table nearly full, `allocating_site`. */
uint32_t site_freeing(struct site_cache *cache, const struct caller *caller, uint32_t allocating_site);

void sites_lock(void);
void sites_unlock(void);
