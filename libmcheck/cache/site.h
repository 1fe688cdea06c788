/* Sites.  A slot's word has no room for two stacks, so a table numbers each pair of an allocating and a
 * freeing stack, and each set has a cache in front of that table for the hot path.
 *
 * One frame is enough to say where a block came from, unless the caller is a wrapper such as xmalloc.  So
 * each new caller is on trial for a while, and its blocks get SITE_DEPTH frames.  If it shows both several
 * sizes and several callers of its own, it is a wrapper and keeps them; otherwise it drops to one.  A caller
 * goes on trial again whenever it makes the heap grow, since those are the blocks that someone will look for
 * in a core.
 *
 * Two limits bound the cost.  A wrapper may walk only so often in a period.  And a walk stops early at a
 * frame that is not in the cache, once too many of those have been looked up lately. */
#pragma once

#include "libmcheck/format/slot.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/unwind/stack_step.h"

enum { ALLOCATING_ENTRIES = 1024, FREEING_ENTRIES = 2048, SITE_STEPS = 2048 };

/* The length of a trial, and a wrapper's limit for each period; both count calls that walk. */
enum { TRIAL_CALLS = 255, WRAPPER_ALLOWANCE = 20000 };

enum site_evidence { SEEN_ONCE = 1, SEVERAL_SIZES = 2, SEVERAL_CALLERS = 4, IS_A_WRAPPER = 7 };

/* A site of one allocating frame, or a freeing site. */
struct site_entry {
    uint64_t key;
    uint32_t word; /* of a block from there, without its family and slack */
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
    struct site_entry allocating[ALLOCATING_ENTRIES];
    struct site_entry freeing[FREEING_ENTRIES];
    struct site_step steps[SITE_STEPS];
    uint32_t misses; /* frames looked up lately; it falls as time passes and as the heap grows */
};

/* A key is a return address, with a number in the high bits that it leaves free.  The address's low bits are
 * as good as random; the numbers are consecutive, and must be spread. */
HOT_INLINE uint32_t site_hash(uintptr_t return_address, uint32_t number)
{
    enum { SPREAD = 1265 };
    return (uint32_t)return_address + number * SPREAD;
}

HOT_INLINE struct site_entry *site_allocating_entry(struct site_cache *cache, uintptr_t return_address)
{
    return &cache->allocating[return_address / 2 % ALLOCATING_ENTRIES];
}

HOT_INLINE uint64_t site_freeing_key(uintptr_t return_address, uint32_t allocating_site)
{
    return return_address ^ (uint64_t)allocating_site << (32 + WORD_SITE_SHIFT);
}

HOT_INLINE struct site_entry *site_freeing_entry(struct site_cache *cache, uintptr_t return_address,
                                                 uint32_t allocating_site)
{
    return &cache->freeing[site_hash(return_address, allocating_site) % FREEING_ENTRIES];
}

HOT_INLINE uint64_t site_step_key(uintptr_t return_address, uint32_t inner_stack)
{
    return return_address ^ (uint64_t)inner_stack << (64 - STACK_NUMBER_BITS);
}

HOT_INLINE struct site_step *site_step(struct site_cache *cache, uintptr_t return_address,
                                       uint32_t inner_stack)
{
    return &cache->steps[site_hash(return_address, inner_stack) % SITE_STEPS];
}

/* Walks on from a first frame through the cache alone, and by SP rules alone, which are all that optimised
 * code has.  Returns 0 if that is not enough. */
HOT_INLINE uint32_t site_by_steps(struct site_cache *cache, const struct site_step *step, uintptr_t first_sp)
{
    const uintptr_t *sp = (const uintptr_t *)first_sp, *end = (const uintptr_t *)stack_known_end(first_sp);
#pragma GCC unroll 4
    for (unsigned depth = 1; depth < SITE_DEPTH; depth++) {
        const uintptr_t *outer_sp = sp + step->rule.frame_words;
        if (unlikely(step->rule.kind != STACK_RULE_SP) || unlikely(outer_sp > end))
            return step->rule.kind == STACK_RULE_NONE ? step->site : 0;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no window holds address 0 */
        uintptr_t return_address = machine_code_address(sp[step->rule.return_word]);
        uint32_t inner = step->stack;
        step = site_step(cache, return_address, inner);
        if (unlikely(step->key != site_step_key(return_address, inner)))
            return 0;
        sp = outer_sp;
    }
    return step->site;
}

/* The site of a block that `caller` is allocating; 0 when the table is full.  `growing` says that its slot
 * has never been used. */
uint32_t site_allocating(struct site_cache *cache, const struct caller *caller, size_t size, bool growing);

/* Counts a walk from this first frame, and what it says about the frame's being a wrapper. */
HOT_INLINE void site_count_walk(struct site_step *first, uint32_t site, size_t size)
{
    first->calls_left--;
    if (first->evidence == IS_A_WRAPPER)
        return;
    if (first->evidence & SEEN_ONCE)
        first->evidence |= (uint8_t)((first->last_size != (uint16_t)size ? SEVERAL_SIZES : 0) |
                                     (first->last_site != site ? SEVERAL_CALLERS : 0));
    first->evidence |= SEEN_ONCE;
    first->last_size = (uint16_t)size;
    first->last_site = site;
    if (unlikely(first->evidence == IS_A_WRAPPER))
        first->calls_left = WRAPPER_ALLOWANCE;
}

/* As site_allocating, and quicker while the cache has all that is needed. */
HOT_INLINE uint32_t site_allocating_inline(struct site_cache *cache, struct caller caller, size_t size)
{
    const struct site_entry *entry = site_allocating_entry(cache, caller.ip);
    if (entry->key == caller.ip)
        return word_site(entry->word);
    struct site_step *first = site_step(cache, caller.ip, 0);
    if (likely(first->key == caller.ip) && likely(first->calls_left > 0)) {
        uint32_t site = site_by_steps(cache, first, caller.sp);
        if (likely(site != 0)) {
            site_count_walk(first, site, size);
            return site;
        }
    }
    return site_allocating(cache, &(struct caller){caller.ip, caller.sp, caller.bp}, size, false);
}

/* Gives each wrapper a new allowance. */
void site_cache_start_period(struct site_cache *cache);

uint32_t site_add_freeing(struct site_cache *cache, uintptr_t return_address, uint32_t allocating_site);

/* The site of a block once it has been freed from there.  With the table nearly full, `allocating_site`. */
HOT_INLINE uint32_t site_freeing(struct site_cache *cache, uintptr_t return_address, uint32_t allocating_site)
{
    const struct site_entry *entry = site_freeing_entry(cache, return_address, allocating_site);
    return likely(entry->key == site_freeing_key(return_address, allocating_site))
               ? word_site(entry->word)
               : site_add_freeing(cache, return_address, allocating_site);
}
