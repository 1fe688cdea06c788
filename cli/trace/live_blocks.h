/* The blocks of one process that are live, by address.  It is a hash table in which nearby addresses get
 * nearby buckets, so reading a trace has the program's own locality. */
#pragma once

#include "libmcheck/rt/base.h"

#include <glib.h>

enum {
    BUCKETS_PER_BLOCK = 4,
    LIVE_LOOK_AHEAD = 16, /* how many events ahead to prefetch */
};

struct live_block {
    uint64_t address; /* 0 in an unused entry */
    uint64_t size;
    uint32_t next;
    uint32_t site, weight, lane;
};

_Static_assert(CACHE_LINE % sizeof(struct live_block) == 0, "an entry costs one cache miss, never two");

/* A block's number is its index in `blocks`.  It is never 0, and is reused once the block is gone. */
struct live_blocks {
    struct live_block *blocks;
    uint32_t *buckets;
    size_t capacity;  /* of `blocks`; a power of two */
    uint32_t *unused; /* a stack of numbers: a list through `blocks` would miss the cache at every step */
    uint32_t highest, unused_count;
};

/* How many blocks may be added now.  It is never 0: a table that is full grows. */
size_t live_blocks_room(struct live_blocks *live);
void live_blocks_clear(struct live_blocks *live);

HOT_INLINE uint32_t *live_bucket(const struct live_blocks *live, uint64_t address)
{
    uint64_t scattered_page = (address >> 12) * 0x9e3779b97f4a7c15 >> 32;
    return &live->buckets[(scattered_page + (address >> 4)) & (live->capacity * BUCKETS_PER_BLOCK - 1)];
}

/* A look-up reads a bucket and then a block, so each is prefetched in a step of its own. */
HOT_INLINE void live_prefetch_bucket(const struct live_blocks *live, uint64_t address)
{
    __builtin_prefetch(live_bucket(live, address));
}

HOT_INLINE void live_prefetch_block(const struct live_blocks *live, uint64_t address)
{
    __builtin_prefetch(&live->blocks[*live_bucket(live, address)]);
}

/* Points to where its bucket's chain holds the block's number, or to the chain's final 0 if it is not live.
 * The pointer is valid until the table changes. */
HOT_INLINE uint32_t *live_find(const struct live_blocks *live, uint64_t address)
{
    uint32_t *link = live_bucket(live, address);
    while (*link != 0 && live->blocks[*link].address != address)
        link = &live->blocks[*link].next;
    return link;
}

HOT_INLINE uint32_t live_add(struct live_blocks *live, uint32_t *link, struct live_block block)
{
    if (live->unused_count > LIVE_LOOK_AHEAD)
        __builtin_prefetch(&live->blocks[live->unused[live->unused_count - LIVE_LOOK_AHEAD]]);
    uint32_t number = live->unused_count > 0 ? live->unused[--live->unused_count] : ++live->highest;
    live->blocks[number] = block;
    return *link = number;
}

HOT_INLINE void live_remove(struct live_blocks *live, uint32_t *link)
{
    uint32_t number = *link;
    struct live_block *block = &live->blocks[number];
    *link = block->next;
    block->address = 0;
    live->unused[live->unused_count++] = number;
}
