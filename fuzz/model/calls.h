/* Every function that allocates or frees, behind one signature, and arguments for them that lie at the
 * allocator's edges. */
#pragma once

#include "fuzz/model/choices.h"
#include "fuzz/model/shadow.h"
#include "libmcheck/include/heapward/mcheck.h"

/* No request of this size or alignment can be met. */
#define ABSURD ((size_t)1 << 47)

enum allocator {
    BY_MALLOC,
    BY_CALLOC,
    BY_REALLOC,
    BY_REALLOCARRAY,
    BY_MEMALIGN,
    BY_POSIX_MEMALIGN,
    BY_VALLOC,
    BY_PVALLOC,
    BY_NEW,
    BY_NEW_ARRAY,
    BY_ALIGNED_NEW,
    BY_WRAPPER,
    BY_STRDUP, /* only in a context */
};

enum releaser { BY_FREE, BY_FREE_SIZED, BY_FREE_ALIGNED_SIZED, BY_REALLOC_TO_ZERO, RELEASERS };

/* A call to be made. */
struct order {
    enum allocator allocator;
    size_t size;
    size_t alignment;        /* a power of two; 1 where the function takes none */
    mcheck_context *context; /* or NULL; with one, the allocator is malloc, calloc, memalign or strdup */
};

size_t choose_size(struct choices *choices);

/* `size`, give or take the lengths of canaries, red zones and lead-ins. */
size_t choose_near(struct choices *choices, size_t size);

struct order choose_order(struct choices *choices);
struct order choose_order_in(struct choices *choices, mcheck_context *context);

/* The block's address is NULL, with errno set, if the call failed. */
struct shadow_block call_allocator(const struct order *order);

/* For a block from operator new, these stand for delete and sized delete. */
void call_releaser(enum releaser releaser, void *address, size_t size, enum family family);
