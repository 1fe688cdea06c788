/* Sites: the table that gives each (allocating stack, freeing stack) a number small enough for a slot's
 * word, and the cache in front of it that the hot path reads.
 *
 * One return address names only the wrapper in a program that wraps malloc.  So a return address is first
 * on trial, and its blocks get a few more frames.  It keeps them if it shows both several sizes and several
 * callers.  If not, it drops to one frame, and is tried again whenever it makes the heap grow. */
#pragma once

#include "libmcheck/format/slot.h"
#include "libmcheck/rt/machine.h"

enum { SITE_CACHE_BITS = 11 };

struct site_entry {
    uint64_t key;
    uint32_t site;      /* on trial: the last stack seen */
    uint16_t last_size; /* these three serve the trial */
    uint8_t calls_left;
    uint8_t evidence;
};

/* Each set of magazines has its own, so nothing in it is shared. */
struct site_cache {
    struct site_entry entries[1 << SITE_CACHE_BITS];
};

/* The keys.  Return addresses have their high bits clear, so the four sorts do not meet. */

HOT_INLINE uint64_t site_key_allocating(uintptr_t return_address)
{
    return return_address;
}

/* Shares an entry with the last, so that one look finds either. */
HOT_INLINE uint64_t site_key_wrapper(uintptr_t return_address)
{
    return return_address | UINT64_C(1) << 62;
}

HOT_INLINE uint64_t site_key_stack(uint32_t stack)
{
    return stack | UINT64_C(1) << 61;
}

HOT_INLINE uint64_t site_key_freeing(uintptr_t return_address, uint32_t allocating_site)
{
    return ~(return_address ^ (uint64_t)allocating_site << (32 + WORD_SITE_SHIFT));
}

HOT_INLINE struct site_entry *site_entry_for(struct site_cache *cache, uint64_t key)
{
    return &cache->entries[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SITE_CACHE_BITS)];
}

/* The site of a block that `caller` is allocating; 0 when the table is full.  `growing` says that its slot
 * has never been used. */
uint32_t site_allocating(struct site_cache *cache, const struct caller *caller, size_t size, bool growing);

/* The site of that block once `caller` has freed it.  With the table nearly full, `allocating_site`. */
uint32_t site_freeing(struct site_cache *cache, const struct caller *caller, uint32_t allocating_site);

void sites_lock(void);
void sites_unlock(void);
