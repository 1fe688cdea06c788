#include "libmcheck/api/entry.h"

#include "libmcheck/api/other_allocator.h"

/* Larger requests take the slow path, which knows when memory is zero already. */
#define HOT_CALLOC_LIMIT (16 * KIB)

NOINLINE void *allocate_slow(size_t size, size_t alignment, enum family family, struct caller caller)
{
    if (calls_are_forwarded())
        return alignment == 0 ? other_allocator.malloc(size) : other_allocator.memalign(alignment, size);
    return request_allocation(&(struct request){.size = size, .alignment = alignment, .family = family},
                              &caller);
}

void *allocate_from(size_t size, enum family family, struct return_point point)
{
    struct caller caller = CALLER_AT(point);
    return allocate_hot(size, family, caller) ?: allocate_slow(size, 0, family, caller);
}

void *allocate_zeroed_from(size_t size, struct return_point point)
{
    struct caller caller = CALLER_AT(point);
    void *block = likely(size <= HOT_CALLOC_LIMIT) ? allocate_hot(size, FAMILY_MALLOC, caller) : NULL;
    if (likely(block))
        return memset(block, 0, size);
    if (calls_are_forwarded())
        return other_allocator.calloc(1, size);
    return request_allocation(&(struct request){.size = size, .zeroed = true}, &caller);
}

void *allocate_aligned(size_t size, size_t alignment, enum family family, struct caller caller)
{
    void *block = alignment <= MIN_ALIGNMENT ? allocate_hot(size, family, caller) : NULL;
    return block ?: allocate_slow(size, alignment, family, caller);
}

HOT_INLINE void release(void *pointer, enum family family, size_t given_size, const struct caller *caller)
{
    if (settings.full_checks && hot_free_at_full(pointer, family, given_size, caller))
        return;
    if (block_is_forwarded(pointer))
        other_allocator.free(pointer);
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
    if (unlikely(size == 0) && !block_is_forwarded(pointer)) {
        if (!hot_free(LEVEL_FAST, pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN, caller))
            release(pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN, &caller);
        return NULL;
    }
    void *resized = suspects_include(caller, size) ? NULL : hot_reallocate(pointer, size, &caller);
    if (likely(resized))
        return resized;
    return block_is_forwarded(pointer) ? other_allocator.realloc(pointer, size)
                                       : request_reallocation(pointer, size, &caller);
}
