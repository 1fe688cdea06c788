#include "cli/trace/live_blocks.h"

enum { FIRST_CAPACITY = 256 };

/* Only a table with no unused entry grows, so every entry goes back in a bucket. */
void live_blocks_grow(struct live_blocks *live)
{
    if (live->capacity > UINT32_MAX / 2)
        g_error("a process has more than 2^31 live blocks");
    live->capacity = live->capacity ? 2 * live->capacity : FIRST_CAPACITY;
    live->blocks = g_renew(struct live_block, live->blocks, live->capacity);
    g_free(live->buckets);
    live->buckets = g_new0(uint32_t, live->capacity * BUCKETS_PER_BLOCK);
    for (uint32_t number = 1; number <= live->highest; number++) {
        uint32_t *bucket = live_bucket(live, live->blocks[number].address);
        live->blocks[number].next = *bucket;
        *bucket = number;
    }
}

void live_blocks_clear(struct live_blocks *live)
{
    g_free(live->blocks);
    g_free(live->buckets);
    *live = (struct live_blocks){0};
}
