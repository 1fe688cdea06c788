/* Calls to the allocator that the dynamic linker has chosen.  They are in a file of their own, where the
 * compiler cannot bind them to ours. */
#include "libmcheck/api/malloc.h"

#include <stdlib.h>

void *programs_malloc(size_t size)
{
    return malloc(size);
}

void *programs_aligned_alloc(size_t alignment, size_t size)
{
    return aligned_alloc(alignment, size);
}

void *programs_realloc(void *pointer, size_t size)
{
    return realloc(pointer, size);
}

void programs_free(void *pointer)
{
    free(pointer);
}
