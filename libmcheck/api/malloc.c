/* The C allocation functions, under every name that programs use for them. */
#include "libmcheck/api/malloc.h"
#include "libmcheck/api/entry.h"
#include "libmcheck/api/other_allocator.h"
#include "libmcheck/rt/export.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <errno.h>

void *mcheck_malloc(size_t size)
{
    return ALLOCATE(size, FAMILY_MALLOC);
}

void mcheck_free(void *pointer)
{
    RELEASE(pointer, FAMILY_MALLOC, SIZE_NOT_GIVEN);
}

void *mcheck_calloc(size_t count, size_t size)
{
    return allocate_zeroed_from(saturating_product(count, size), RETURN_POINT());
}

HOT_INLINE void *reallocate(void *pointer, size_t size, struct return_point point)
{
    if (!pointer)
        return ALLOCATE_AT(size, FAMILY_MALLOC, point);
    return reallocate_from(pointer, size, point);
}

void *mcheck_realloc(void *pointer, size_t size)
{
    return reallocate(pointer, size, RETURN_POINT());
}

bool malloc_is_ours(void)
{
    enum { UNKNOWN, NO, YES };
    static int answer;
    if (unlikely(__atomic_load_n(&answer, __ATOMIC_RELAXED) == UNKNOWN)) {
        void *first = symbol_anywhere("malloc");
        bool ours = (!first || first == (void *)mcheck_malloc) && !calls_are_forwarded();
        __atomic_store_n(&answer, ours ? YES : NO, __ATOMIC_RELAXED);
    }
    return __atomic_load_n(&answer, __ATOMIC_RELAXED) == YES;
}

/* These three are defined in terms of realloc and free, so a program that replaces those expects them to
 * follow. */

void *mcheck_reallocarray(void *pointer, size_t count, size_t size)
{
    if (unlikely(!malloc_is_ours()))
        return bound_realloc(pointer, saturating_product(count, size));
    return reallocate(pointer, saturating_product(count, size), RETURN_POINT());
}

void mcheck_free_sized(void *pointer, size_t size)
{
    if (unlikely(!malloc_is_ours()))
        bound_free(pointer);
    else
        RELEASE(pointer, FAMILY_MALLOC, size);
}

void mcheck_free_aligned_sized(void *pointer, size_t alignment, size_t size)
{
    (void)alignment;
    if (unlikely(!malloc_is_ours()))
        bound_free(pointer);
    else
        RELEASE(pointer, FAMILY_MALLOC, size);
}

/* As in glibc, an alignment that is not a power of two is rounded up. */
void *mcheck_memalign(size_t alignment, size_t size)
{
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    alignment = alignment <= MIN_ALIGNMENT ? MIN_ALIGNMENT : (size_t)2 << floor_log2(alignment - 1);
    return allocate_aligned(size, alignment, FAMILY_MALLOC, CALLER());
}

int mcheck_posix_memalign(void **result, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *block = allocate_aligned(size, alignment, FAMILY_MALLOC, CALLER());
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

void *mcheck_valloc(size_t size)
{
    return allocate_aligned(size, os_page_size(), FAMILY_MALLOC, CALLER());
}

void *mcheck_pvalloc(size_t size)
{
    size_t page = os_page_size();
    return allocate_aligned(size > LARGEST_REQUEST ? size : align_up(size, page), page, FAMILY_MALLOC,
                            CALLER());
}

/* Exactly what was asked for: the next byte is a canary. */
size_t mcheck_usable_size(void *pointer)
{
    if (block_is_forwarded(pointer))
        return other_allocator.malloc_usable_size(pointer);
    struct caller caller = CALLER();
    return pointer ? request_size(pointer, &caller) : 0;
}

ALLOCATION_FUNCTIONS(EXPORT_AS)
