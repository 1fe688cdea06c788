#include "cli/trace/live_blocks.h"

#include <glib.h>

#include "cli/base/array.h"
#include "cli/base/exhaustion.h"

enum { FIRST_CAPACITY = 256 };

static void *resize(void *array, size_t element_size, size_t old_count, size_t new_count)
{
    array = array_remap(array, old_count * element_size, new_count * element_size);
    if (!array && new_count != 0)
        out_of_memory();
    return array;
}

/* Leaves the buckets empty. */
static void set_capacity(struct live_blocks *live, size_t capacity)
{
    const size_t buckets_size = BUCKETS_PER_BLOCK * sizeof *live->buckets;
    resize(live->buckets, buckets_size, live->capacity, 0);
    live->buckets = resize(NULL, buckets_size, 0, capacity);
    live->blocks = resize(live->blocks, sizeof *live->blocks, live->capacity, capacity);
    live->unused = g_renew(uint32_t, live->unused, capacity);
    live->capacity = capacity;
}

/* Only a table with no unused entry grows, so every entry goes back in a bucket. */
static void grow(struct live_blocks *live)
{
    if (live->capacity > UINT32_MAX / 2)
        give_up("a process of this trace has more than 2^31 live blocks");
    set_capacity(live, live->capacity ? 2 * live->capacity : FIRST_CAPACITY);
    for (uint32_t number = 1; number <= live->highest; number++) {
        uint32_t *bucket = live_bucket(live, live->blocks[number].address);
        live->blocks[number].next = *bucket;
        *bucket = number;
    }
}

size_t live_blocks_room(struct live_blocks *live)
{
    if (live->unused_count == 0 && live->highest + 1 >= live->capacity)
        grow(live);
    return live->unused_count + (live->capacity - 1 - live->highest);
}

void live_blocks_clear(struct live_blocks *live)
{
    set_capacity(live, 0);
    *live = (struct live_blocks){0};
}
