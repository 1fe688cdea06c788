#include "cli/base/array.h"

#include "libmcheck/rt/base.h"

#include <glib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 * MIB };

void *array_allocate(size_t count, size_t element_size)
{
    char *array = g_malloc0_n(MAX(count, 1), element_size);
    uintptr_t start = align_up((uintptr_t)array, HUGE_PAGE);
    uintptr_t end = align_down((uintptr_t)array + count * element_size, HUGE_PAGE);
    if (start < end)
        madvise((void *)start, end - start, MADV_HUGEPAGE);
    return array;
}

void *array_remap(void *array, size_t old_size, size_t new_size)
{
    if (new_size == 0) {
        if (old_size != 0)
            munmap(array, old_size);
        return NULL;
    }
    array = old_size ? mremap(array, old_size, new_size, MREMAP_MAYMOVE)
                     : mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (array == MAP_FAILED)
        return NULL;
    madvise(array, new_size, MADV_HUGEPAGE);
    return array;
}
