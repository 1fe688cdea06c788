/* Calls to the allocator that the dynamic linker has chosen.  They are in a file of their own, where the
 * compiler cannot bind them to ours. */
#include "libmcheck/api/malloc.h"

#include <stdlib.h>

void *bound_malloc(size_t size)
{
    return malloc(size);
}

void *bound_aligned_alloc(size_t alignment, size_t size)
{
    return aligned_alloc(alignment, size);
}

void *bound_realloc(void *pointer, size_t size)
{
    return realloc(pointer, size);
}

void bound_free(void *pointer)
{
    free(pointer);
}
