/* A rival is another allocator that the program was linked with.  We take its place when the program uses it
 * only through the standard functions.  When blocks would pass between its private functions and ours, or it
 * is a sanitizer's, we step aside and forward every call.  The first call decides, once and for all; if a
 * plugin brings such calls later, each block goes back to the allocator that made it. */
#pragma once

#include "libmcheck/rt/base.h"

enum role { ROLE_UNDECIDED, ROLE_SERVING, ROLE_ASIDE };

extern HIDDEN enum role library_role;

/* Set with the role, if there is another allocator; and always for ROLE_ASIDE. */
extern HIDDEN struct rival {
    void *(*malloc)(size_t size);
    void (*free)(void *pointer);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *pointer, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    size_t (*malloc_usable_size)(void *pointer);
} rival;

bool rival_decide(void);

HOT_INLINE bool rival_serves(void)
{
    return unlikely(__atomic_load_n(&library_role, __ATOMIC_RELAXED) != ROLE_SERVING) && rival_decide();
}

bool rival_made(const void *pointer);

/* Whether a call that is given this block is to be forwarded. */
HOT_INLINE bool rival_takes(const void *pointer)
{
    return rival_serves() || (unlikely(rival.free) && rival_made(pointer));
}
