/* Another allocator that the program was linked with.  We take its place when the program uses it only
 * through the standard functions.  When blocks would pass between its private functions and ours, or it is a
 * sanitizer's, we forward every call to it.  The first call decides, once and for all; if a plugin brings
 * such calls later, each block goes back to the allocator that made it. */
#pragma once

#include "libmcheck/rt/base.h"

enum role { ROLE_UNDECIDED, ROLE_SERVING, ROLE_FORWARDING };

extern HIDDEN enum role library_role;

/* Set with the role, if there is another allocator; and always for ROLE_FORWARDING. */
extern HIDDEN struct other_allocator {
    void *(*malloc)(size_t size);
    void (*free)(void *pointer);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *pointer, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    size_t (*malloc_usable_size)(void *pointer);
} other_allocator;

bool decide_role(void);

HOT_INLINE bool calls_are_forwarded(void)
{
    return unlikely(__atomic_load_n(&library_role, __ATOMIC_RELAXED) != ROLE_SERVING) && decide_role();
}

bool other_allocator_made(const void *pointer);

/* Whether a call that is given this block is to be forwarded. */
HOT_INLINE bool block_is_forwarded(const void *pointer)
{
    return calls_are_forwarded() || (unlikely(other_allocator.free) && other_allocator_made(pointer));
}

/* Makes modules that are loaded from now on bind to our wrappers of its private functions. */
void private_functions_wrap(void);
