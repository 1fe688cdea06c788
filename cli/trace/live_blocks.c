#include "cli/trace/live_blocks.h"

#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 256, HUGE_PAGE = 2 << 20 };

/* Look-ups in a big table miss the TLB as often as the cache.  The advice covers the table's whole mapping,
 * which realloc could not move if it were split. */
static void prefer_huge_pages(void *table, size_t size)
{
    uintptr_t start = align_down((uintptr_t)table, (size_t)getpagesize());
    if (size >= HUGE_PAGE)
        madvise((void *)start, (uintptr_t)table + size - start, MADV_HUGEPAGE);
}

/* Only a table with no unused entry grows, so every entry goes back in a bucket. */
void live_blocks_grow(struct live_blocks *live)
{
    if (live->capacity > UINT32_MAX / 2)
        g_error("a process has more than 2^31 live blocks");
    live->capacity = live->capacity ? 2 * live->capacity : FIRST_CAPACITY;
    live->blocks = g_renew(struct live_block, live->blocks, live->capacity);
    g_free(live->buckets);
    live->buckets = g_new0(uint32_t, live->capacity * BUCKETS_PER_BLOCK);
    live->unused = g_renew(uint32_t, live->unused, live->capacity);
    prefer_huge_pages(live->blocks, live->capacity * sizeof *live->blocks);
    prefer_huge_pages(live->buckets, live->capacity * BUCKETS_PER_BLOCK * sizeof *live->buckets);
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
    g_free(live->unused);
    *live = (struct live_blocks){0};
}
