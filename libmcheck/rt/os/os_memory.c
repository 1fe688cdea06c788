#include "libmcheck/rt/os/os.h"

#include <sys/auxv.h>
#include <sys/mman.h>

uint64_t os_internal_mappings;

size_t os_page_size(void)
{
    static size_t page_size;
    size_t size = __atomic_load_n(&page_size, __ATOMIC_RELAXED);
    if (size == 0) {
        size = os_auxiliary(AT_PAGESZ);
        __atomic_store_n(&page_size, size, __ATOMIC_RELAXED);
    }
    return size;
}

static void *map(void *start, size_t length, int protection, int flags)
{
    long result = KERNEL(mmap, start, length, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return kernel_failed(result) ? NULL : (void *)result;
}

/* Maps more than is needed, and cuts off both ends. */
static void *map_aligned(size_t length, size_t alignment, int protection)
{
    size_t spare = excess_over(alignment, os_page_size());
    size_t total;
    if (__builtin_add_overflow(length, spare, &total))
        return NULL;
    char *whole = map(NULL, total, protection, 0);
    if (!whole)
        return NULL;
    size_t before = align_up((uintptr_t)whole, alignment) - (uintptr_t)whole;
    if (before > 0)
        os_unmap(whole, before);
    if (spare > before)
        os_unmap(whole + before + length, spare - before);
    return whole + before;
}

void *os_map(size_t length)
{
    return map(NULL, length, PROT_READ | PROT_WRITE, 0);
}

void *os_map_aligned(size_t length, size_t alignment)
{
    /* Alignment beyond a few pages is paid for in address space only, not in commit charge. */
    if (alignment <= MIB)
        return map_aligned(length, alignment, PROT_READ | PROT_WRITE);
    void *start = map_aligned(length, alignment, PROT_NONE);
    if (start && !os_protect(start, length, PROT_READ | PROT_WRITE)) {
        os_unmap(start, length);
        return NULL;
    }
    return start;
}

void *os_reserve(size_t length, size_t alignment)
{
    void *start = map_aligned(length, alignment, PROT_NONE);
    if (start)
        os_advise(start, length, MADV_DONTDUMP); /* or gdb's gcore writes all of it out */
    return start;
}

bool os_commit(void *start, size_t length)
{
    if (!os_protect(start, length, PROT_READ | PROT_WRITE))
        return false;
    os_advise(start, length, MADV_DODUMP);
    return true;
}

bool os_decommit(void *start, size_t length)
{
    if (!map(start, length, PROT_NONE, MAP_FIXED))
        return false;
    os_advise(start, length, MADV_DONTDUMP);
    return true;
}

bool os_purge(void *start, size_t length)
{
    return os_advise(start, length, MADV_DONTNEED);
}

bool os_protect(void *start, size_t length, int protection)
{
    return KERNEL(mprotect, start, length, protection) == 0;
}

bool os_advise(void *start, size_t length, int advice)
{
    return KERNEL(madvise, start, length, advice) == 0;
}

bool os_unmap(void *start, size_t length)
{
    return KERNEL(munmap, start, length) == 0;
}

bool os_resize(void *start, size_t length, size_t new_length)
{
    return !kernel_failed(KERNEL(mremap, start, length, new_length, 0));
}

bool os_move(void *start, size_t length, void *target, size_t new_length)
{
    return !kernel_failed(KERNEL(mremap, start, length, new_length, MREMAP_MAYMOVE | MREMAP_FIXED, target));
}

void os_list_internal(struct internal_mapping *mapping, size_t length)
{
    mapping->length = length;
    mapping->next = __atomic_load_n(&os_internal_mappings, __ATOMIC_RELAXED);
    /* Release: pairs with the acquire of whoever walks the list. */
    while (!__atomic_compare_exchange_n(&os_internal_mappings, &mapping->next, (uintptr_t)mapping, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

void *os_map_internal(size_t size)
{
    if (size > PTRDIFF_MAX)
        return NULL;
    size_t length = align_up(size + CACHE_LINE, os_page_size());
    struct internal_mapping *mapping = os_map(length);
    if (!mapping)
        return NULL;
    os_list_internal(mapping, length);
    return (char *)mapping + CACHE_LINE;
}
