/* The order in which a call tries its ways: the hot path in the exported function itself; then the hot path
 * that walks the stack, or the full level's; then the general path.  The first step is a macro because only
 * the exported function knows its caller. */
#pragma once

#include "libmcheck/alloc/hot.h"
#include "libmcheck/alloc/thorough.h"
#include "libmcheck/process/requests.h"

#define ALLOCATE(size, family) \
    (hot_allocate(size, family, RETURN_POINT().ip) ?: allocate_from(size, family, RETURN_POINT()))

#define RELEASE(pointer, family, given_size)                                    \
    do {                                                                        \
        if (likely(pointer) && unlikely(!hot_free(pointer, RETURN_POINT().ip))) \
            release_from(pointer, family, given_size, RETURN_POINT());          \
    } while (0)

/* The later steps.  An exported function ends with one of these, or with a function that does. */
void *allocate_from(size_t size, enum family family, struct return_point point);
void *allocate_zeroed_from(size_t size, struct return_point point);
void release_from(void *pointer, enum family family, size_t given_size, struct return_point point);

/* `pointer` is not NULL. */
void *reallocate_from(void *pointer, size_t size, struct return_point point);

/* `alignment` is a power of two. */
void *allocate_aligned(size_t size, size_t alignment, enum family family, struct caller caller);

/* The second step alone. */
HOT_INLINE void *allocate_quickly(size_t size, enum family family, struct caller caller)
{
    return settings.thorough
               ? thorough_allocate(size, family, &(struct caller){caller.ip, caller.sp, caller.bp})
               : hot_allocate_walking(size, family, caller);
}

/* The last step alone.  `alignment` is a power of two, or 0 for malloc's own. */
void *allocate_generally(size_t size, size_t alignment, enum family family, struct caller caller);

/* Whether the program's malloc is ours, and not one that it has brought along. */
bool malloc_is_ours(void);
