/* How much room a block gets.  The hot and the slow path share these rules. */
#pragma once

#include "libmcheck/arena/span.h"
#include "libmcheck/pages/page_map.h"
#include "libmcheck/pages/settings.h"

/* No request above this can be met, and sums of a few such sizes cannot wrap. */
#define LARGEST_REQUEST ((size_t)1 << (ADDRESS_BITS - 1))
/* The releasing call did not say how large it believes the block to be. */
#define SIZE_NOT_GIVEN SIZE_MAX

/* The least that a slot must have to spare after the block. */
HOT_INLINE size_t red_zone_at(enum level level, size_t size)
{
    enum { RED_ZONE_SHARE = 8 };
    return level == LEVEL_FAST ? FAST_FENCE : clamp_size(size / RED_ZONE_SHARE, FULL_FENCE, RED_ZONE_REACH);
}

static inline size_t with_red_zone(size_t size)
{
    return size + red_zone_at(settings.level, size);
}

/* A block stays in its slot while it fits with `slack` bytes to spare, and fills half of it. */
HOT_INLINE bool resize_fits(size_t size, size_t slot_size, size_t slack)
{
    enum { TOO_SMALL_TO_MATTER = 32 };
    return size < slot_size && slot_size - size >= slack && slot_size - size <= size + TOO_SMALL_TO_MATTER;
}

/* A step is small if it changes a block's size by less than this part of it. */
enum { SMALL_STEP_SHARE = 8 };

/* A block that grows by small steps gets room for more of them, so that its growth takes linear time. */
HOT_INLINE size_t resize_room(size_t old_size, size_t size)
{
    return size > old_size && size - old_size < old_size / SMALL_STEP_SHARE ? size + size / 4 : size;
}
