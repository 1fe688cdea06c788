/* The general path of allocation: any size, alignment and level. */
#pragma once

#include "libmcheck/arena/block.h"
#include "libmcheck/arena/call.h"

/* No request above this can be met, and sums of a few such sizes cannot wrap. */
#define LARGEST_REQUEST ((size_t)1 << (ADDRESS_BITS - 1))

struct request {
    size_t size;
    size_t room;      /* if more than `size`: how far realloc should be able to grow it in place */
    size_t alignment; /* a power of two, or 0 for malloc's own */
    enum family family;
    struct context *context; /* or NULL */
    bool zeroed;
    bool guarded;
};

/* NULL when memory has run out, even after giving back all that can be.  But if `call` has failed, NULL
 * means only that it should be made again once the finding has been dealt with. */
void *heap_allocate(struct call *call, const struct request *request);

/* Makes a slot that nobody else can take into the block that was asked for. */
void *hand_out(struct span *span, size_t index, const struct request *request, struct origin origin);

HOT_INLINE size_t thorough_red_zone(size_t size)
{
    enum { RED_ZONE_SHARE = 8 };
    return clamp_size(size / RED_ZONE_SHARE, THOROUGH_FENCE, RED_ZONE_REACH);
}

/* The least slack that a block may have in a slot. */
size_t red_zone_for(size_t size);

/* The caller's stack, for a span that keeps stack numbers. */
struct origin origin_with_stack(const struct call *call, const struct span *span);

/* Whichever of the two the span wants.  The thread holds no set. */
struct origin origin_of_block(struct call *call, const struct span *span, size_t size);
