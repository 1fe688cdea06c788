#include "libmcheck/rt/os/own_pages.h"

#include "libmcheck/rt/os/os.h"

#include <fcntl.h>
#include <sys/uio.h>

#define PAGE_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

/* Not /proc/self, whose files are empty once the main thread has ended. */
struct own_pages own_pages_open(void)
{
    return (struct own_pages){os_open("/proc/thread-self/mem", O_RDONLY, 0),
                              os_open("/proc/thread-self/pagemap", O_RDONLY, 0)};
}

void own_pages_close(struct own_pages pages)
{
    if (pages.contents >= 0)
        os_close(pages.contents);
    if (pages.page_map >= 0)
        os_close(pages.page_map);
}

/* /proc comes first because it reads protected pages too. */
size_t own_pages_read(struct own_pages pages, uintptr_t address, void *buffer, size_t size)
{
    struct iovec to = {buffer, size}, from = {(void *)address, size};
    long count = pages.contents >= 0 ? KERNEL(pread64, pages.contents, buffer, size, address)
                                     : KERNEL(process_vm_readv, os_thread_id(), &to, 1, &from, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

void own_pages_used(struct own_pages pages, uintptr_t start, size_t count, bool shared, bool *used)
{
    uint64_t entries[PAGES_AT_ONCE];
    const uint8_t *resident = (const uint8_t *)entries;
    size_t page = os_page_size(), size = count * sizeof *entries;
    bool known =
        shared ? KERNEL(mincore, start, count * page, entries) == 0
               : KERNEL(pread64, pages.page_map, entries, size, start / page * sizeof *entries) == (long)size;
    for (size_t i = 0; i < count; i++)
        used[i] = !known || (shared ? resident[i] & 1 : entries[i] & PAGE_PRESENT_OR_SWAPPED);
}
