#include "libmcheck/api/entry.h"

#include "libmcheck/api/rival.h"

/* Larger requests take the general path, which knows when memory is zero already. */
#define QUICK_CALLOC_LIMIT (16 * KIB)

NOINLINE void *allocate_generally(size_t size, size_t alignment, enum family family, struct caller caller)
{
    if (rival_serves())
        return alignment == 0 ? rival.malloc(size) : rival.memalign(alignment, size);
    return request_allocation(&(struct request){.size = size, .alignment = alignment, .family = family},
                              &caller);
}

void *allocate_from(size_t size, enum family family, struct return_point point)
{
    struct caller caller = CALLER_AT(point);
    return allocate_quickly(size, family, caller) ?: allocate_generally(size, 0, family, caller);
}

void *allocate_zeroed_from(size_t size, struct return_point point)
{
    struct caller caller = CALLER_AT(point);
    void *block = likely(size <= QUICK_CALLOC_LIMIT) ? allocate_quickly(size, FAMILY_MALLOC, caller) : NULL;
    if (likely(block))
        return memset(block, 0, size);
    if (rival_serves())
        return rival.calloc(1, size);
    return request_allocation(&(struct request){.size = size, .zeroed = true}, &caller);
}

void *allocate_aligned(size_t size, size_t alignment, enum family family, struct caller caller)
{
    void *block = alignment <= MIN_ALIGNMENT ? allocate_quickly(size, family, caller) : NULL;
    return block ?: allocate_generally(size, alignment, family, caller);
}

HOT_INLINE void release(void *pointer, enum family family, size_t given_size, const struct caller *caller)
{
    if (settings.thorough && thorough_free(pointer, family, given_size, caller))
        return;
    if (rival_serves())
        rival.free(pointer);
    else
        request_release(pointer, family, given_size, caller);
}

void release_from(void *pointer, enum family family, size_t given_size, struct return_point point)
{
    struct caller caller = CALLER_AT(point);
    release(pointer, family, given_size, &caller);
}

void *reallocate_from(void *pointer, size_t size, struct return_point point)
{
    struct caller caller = CALLER_AT(point);
    if (unlikely(size == 0) && !rival_serves()) {
        if (!hot_free(pointer, caller.ip))
            release(pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN, &caller);
        return NULL;
    }
    void *resized = settings.thorough ? thorough_reallocate(pointer, size, &caller)
                                      : hot_reallocate(pointer, size, &caller);
    if (likely(resized))
        return resized;
    return rival_serves() ? rival.realloc(pointer, size) : request_reallocation(pointer, size, &caller);
}
