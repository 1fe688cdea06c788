/* The order in which a call is tried.  First comes the fast level's hot path, inside the exported function
 * and with no frame; that step is a macro because only the exported function knows its caller.  Next is the
 * hot path of the level in force, which may walk the stack.  Last is the slow path. */
#pragma once

#include "libmcheck/alloc/hot.h"
#include "libmcheck/guard/suspects.h"
#include "libmcheck/process/requests.h"

#define ALLOCATE(size, family) ALLOCATE_AT(size, family, RETURN_POINT())
#define ALLOCATE_AT(size, family, point) \
    (allocate_without_frame(size, family, (point).ip) ?: allocate_from(size, family, point))

#define RELEASE(pointer, family, given_size)                                                  \
    do {                                                                                      \
        if (likely(pointer) && unlikely(!hot_free(LEVEL_FAST, pointer, family, given_size,    \
                                                  (struct caller){.ip = RETURN_POINT().ip}))) \
            release_from(pointer, family, given_size, RETURN_POINT());                        \
    } while (0)

HOT_INLINE void *allocate_without_frame(size_t size, enum family family, uintptr_t return_address)
{
    return hot_allocate(LEVEL_FAST, size, family, (struct caller){.ip = return_address}, false);
}

/* The later steps.  An exported function ends with one of these, or with a function that does. */
void *allocate_from(size_t size, enum family family, struct return_point point);
void *allocate_zeroed_from(size_t size, struct return_point point);
void release_from(void *pointer, enum family family, size_t given_size, struct return_point point);

/* `pointer` is not NULL. */
void *reallocate_from(void *pointer, size_t size, struct return_point point);

/* `alignment` is a power of two. */
void *allocate_aligned(size_t size, size_t alignment, enum family family, struct caller caller);

/* The second step alone. */
HOT_INLINE void *allocate_hot(size_t size, enum family family, struct caller caller)
{
    if (suspects_include(caller, size))
        return NULL;
    return settings.full_checks
               ? hot_allocate_at_full(size, family, &(struct caller){caller.ip, caller.sp, caller.bp})
               : hot_allocate(LEVEL_FAST, size, family, caller, true);
}

/* The last step alone.  `alignment` is a power of two, or 0 for malloc's own. */
void *allocate_slow(size_t size, size_t alignment, enum family family, struct caller caller);

/* Whether the program's malloc is ours, and not one that it has brought along. */
bool malloc_is_ours(void);
