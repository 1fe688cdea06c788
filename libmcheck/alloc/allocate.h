/* The slow path of allocation: any size, alignment, level and context. */
#pragma once

#include "libmcheck/alloc/sizes.h"
#include "libmcheck/arena/block.h"
#include "libmcheck/arena/call.h"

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

/* Where a call came from, in the form that this span keeps.  The thread holds no set. */
struct origin origin_of_block(struct call *call, const struct span *span, size_t size);

/* Writes what the program finds in bytes that it has not yet written.  They may be `untouched`: not resident.
 */
void fill_new_bytes(char *start, size_t size, bool untouched);
