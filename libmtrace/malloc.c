/* C's allocation functions. */
#include <malloc.h>
#include <stdlib.h>

#include "libmtrace/next.h"
#include "libmtrace/recorder.h"

/* Older headers lack the first two, and newer ones the third. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);
void cfree(void *block);

EXPORT void *malloc(size_t size)
{
    if (!call_begin())
        return next.malloc(size);
    return call_allocated(TRACE_MALLOC, next.malloc(size), size, 0, CALLER());
}

EXPORT void *calloc(size_t count, size_t size)
{
    if (!call_begin())
        return next.calloc(count, size);
    return call_allocated(TRACE_CALLOC, next.calloc(count, size), saturating_product(count, size), 0,
                          CALLER());
}

HOT_INLINE void *resize(void *block, size_t size, struct caller caller)
{
    if (!call_begin())
        return next.realloc(block, size);
    if (!block)
        return call_allocated(TRACE_REALLOC, next.realloc(NULL, size), size, 0, caller);
    struct pending_release old = call_resizes(block);
    return call_resized(old, next.realloc(block, size), size, caller);
}

EXPORT void *realloc(void *block, size_t size)
{
    return resize(block, size, CALLER());
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    return resize(block, saturating_product(count, size), CALLER());
}

/* Records the release.  Returns whether a call began, which the caller must end after freeing the block. */
HOT_INLINE bool begin_free(void *block, uintptr_t return_address)
{
    if (!call_begin())
        return false;
    call_releases(TRACE_FREE, block, return_address);
    return true;
}

HOT_INLINE void release(void *block, uintptr_t return_address)
{
    if (!block)
        return;
    bool began = begin_free(block, return_address);
    next.free(block);
    if (began)
        call_end();
}

EXPORT void free(void *block)
{
    release(block, RETURN_ADDRESS());
}

EXPORT void cfree(void *block)
{
    release(block, RETURN_ADDRESS());
}

EXPORT void free_sized(void *block, size_t size)
{
    if (!block)
        return;
    bool began = begin_free(block, RETURN_ADDRESS());
    if (next.free_sized)
        next.free_sized(block, size);
    else
        next.free(block);
    if (began)
        call_end();
}

EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    if (!block)
        return;
    bool began = begin_free(block, RETURN_ADDRESS());
    if (next.free_aligned_sized)
        next.free_aligned_sized(block, alignment, size);
    else
        next.free(block);
    if (began)
        call_end();
}

/* One copy of the recording code serves all the rarer functions. */
static NOINLINE void *allocated_aligned(enum trace_function function, void *block, size_t size,
                                        size_t alignment, struct caller caller)
{
    return call_allocated(function, block, size, alignment, caller);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    if (!call_begin())
        return next.memalign(alignment, size);
    return allocated_aligned(TRACE_MEMALIGN, next.memalign(alignment, size), size, alignment, CALLER());
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    if (!call_begin())
        return next.aligned_alloc(alignment, size);
    return allocated_aligned(TRACE_ALIGNED_ALLOC, next.aligned_alloc(alignment, size), size, alignment,
                             CALLER());
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!call_begin())
        return next.posix_memalign(block, alignment, size);
    int error = next.posix_memalign(block, alignment, size);
    allocated_aligned(TRACE_POSIX_MEMALIGN, error ? NULL : *block, size, alignment, CALLER());
    return error;
}

EXPORT void *valloc(size_t size)
{
    if (!call_begin())
        return next.valloc(size);
    return allocated_aligned(TRACE_VALLOC, next.valloc(size), size, os_page_size(), CALLER());
}

EXPORT void *pvalloc(size_t size)
{
    if (!call_begin())
        return next.pvalloc(size);
    return allocated_aligned(TRACE_PVALLOC, next.pvalloc(size), size, os_page_size(), CALLER());
}
