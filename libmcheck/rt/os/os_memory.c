#include "libmcheck/rt/os/os.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

uint64_t os_internal_mappings;
static int locking; /* mlockall's flags */

void os_note_locking(int flags)
{
    __atomic_store_n(&locking, flags, __ATOMIC_RELAXED);
}

bool os_locks_new_memory(void)
{
    return __atomic_load_n(&locking, __ATOMIC_RELAXED) & MCL_FUTURE;
}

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

/* After mlockall(MCL_FUTURE) a new mapping counts against the limit on locked memory, even if it is
 * inaccessible.  So we map one page, unlock it and grow it: mremap leaves it unlocked. */
static void *map_inaccessible(size_t length)
{
    if (!os_locks_new_memory())
        return map(NULL, length, PROT_NONE, 0);
    void *seed = map(NULL, os_page_size(), PROT_NONE, 0);
    void *start =
        seed && KERNEL(munlock, seed, os_page_size()) == 0 ? os_remap(seed, os_page_size(), length) : NULL;
    if (seed && !start)
        os_unmap(seed, os_page_size());
    return start;
}

void *os_map(size_t length)
{
    return map(NULL, length, PROT_READ | PROT_WRITE, 0);
}

/* Maps more than is needed, and cuts off both ends. */
void *os_reserve(size_t length, size_t alignment)
{
    size_t spare = excess_over(alignment, os_page_size()), total;
    char *whole = __builtin_add_overflow(length, spare, &total) ? NULL : map_inaccessible(total);
    if (!whole)
        return NULL;
    size_t before = align_up((uintptr_t)whole, alignment) - (uintptr_t)whole;
    if (before > 0)
        os_unmap(whole, before);
    if (spare > before)
        os_unmap(whole + before + length, spare - before);
    return whole + before;
}

bool os_reserve_at(void *start, size_t length)
{
    void *found = map(start, length, PROT_NONE, 0); /* the kernel follows a hint if it can */
    if (found && found != start)
        os_unmap(found, length);
    return found == start;
}

void os_leave_out_of_cores(void *start, size_t length)
{
    os_advise(start, length, MADV_DONTDUMP);
}

bool os_open_pages(void *start, size_t length)
{
    return os_protect(start, length, PROT_READ | PROT_WRITE) &&
           (!os_locks_new_memory() || os_lock_pages(start, length, locking));
}

bool os_lock_pages(void *start, size_t length, int flags)
{
    /* Two steps, since mlock also fails at a page that cannot be read in, which mlockall passes over. */
    if (KERNEL(mlock2, start, length, MLOCK_ONFAULT) != 0)
        return false;
    if (!(flags & MCL_ONFAULT))
        KERNEL(mlock, start, length);
    return true;
}

bool os_may_lock(size_t length)
{
    void *probe = map(NULL, length, PROT_NONE, MAP_LOCKED);
    return probe && os_unmap(probe, length);
}

void os_unlock_all(void)
{
    KERNEL(munlockall);
}

bool os_renew(void *start, size_t length)
{
    return map(start, length, PROT_READ | PROT_WRITE, MAP_FIXED);
}

bool os_commit(void *start, size_t length)
{
    if (!os_open_pages(start, length))
        return false;
    os_advise(start, length, MADV_DODUMP);
    return true;
}

static bool replace_by_inaccessible(void *start, size_t length, int flags)
{
    /* The new mapping starts out locked, and is counted before the old one goes. */
    if (os_locks_new_memory())
        KERNEL(munlock, start, length);
    if (!map(start, length, PROT_NONE, MAP_FIXED | flags))
        return false;
    if (os_locks_new_memory())
        KERNEL(munlock, start, length);
    return true;
}

bool os_decommit(void *start, size_t length)
{
    if (!replace_by_inaccessible(start, length, 0))
        return false;
    os_leave_out_of_cores(start, length);
    return true;
}

bool os_close_pages(void *start, size_t length)
{
    return replace_by_inaccessible(start, length, MAP_NORESERVE);
}

bool os_prepare_to_split(void *start, size_t length)
{
    if (!os_close_pages(start, length))
        return false;
    /* The kernel joins neighbouring mappings only if they agree in being charged for, and share the record
     * that it makes at the first write.  So none is charged for, and the first write comes now. */
    if (!os_protect(start, length, PROT_READ | PROT_WRITE))
        return true;
    *(volatile char *)start = 0;
    return os_protect(start, length, PROT_NONE);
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

void *os_remap(void *start, size_t length, size_t new_length)
{
    /* Never MREMAP_FIXED: that can unmap its target and then fail, and the target may by then be another's.
     */
    long result = KERNEL(mremap, start, length, new_length, MREMAP_MAYMOVE);
    return kernel_failed(result) ? NULL : (void *)result;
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
    /* Unlocked: these tables hold none of the program's data, and most of their pages are never touched. */
    struct internal_mapping *mapping = os_locks_new_memory() ? map_inaccessible(length) : os_map(length);
    if (mapping && os_locks_new_memory() && !os_protect(mapping, length, PROT_READ | PROT_WRITE)) {
        os_unmap(mapping, length);
        return NULL;
    }
    if (!mapping)
        return NULL;
    os_list_internal(mapping, length);
    return (char *)mapping + CACHE_LINE;
}

bool os_map_file_over(void *start, size_t length, int protection, int descriptor, size_t offset)
{
    return !kernel_failed(
        KERNEL(mmap, start, length, protection, MAP_PRIVATE | MAP_FIXED, descriptor, offset));
}

bool address_is_readable(uintptr_t address)
{
    /* The kernel reads the new mask before it rejects the operation.  Sandboxes allow this call. */
    enum { NO_SUCH_OPERATION = -1 };
    return address != 0 && KERNEL(rt_sigprocmask, NO_SUCH_OPERATION, address, 0, sizeof(uint64_t)) != -EFAULT;
}
