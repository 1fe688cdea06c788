#include "libmcheck/leaks/memory.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#define PAGE_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

enum { LINE_SIZE = 160, HEXADECIMAL = 16, DECIMAL = 10 };

/* "self" is empty once the main thread has ended. */
bool own_memory_open(struct own_memory *memory)
{
    memory->maps = os_open("/proc/thread-self/smaps", O_RDONLY, 0);
    memory->contents = os_open("/proc/thread-self/mem", O_RDONLY, 0);
    memory->pages = os_open("/proc/thread-self/pagemap", O_RDONLY, 0);
    memory->maps_next = memory->maps_length = 0;
    /* A scan that could read nothing would call every block a leak. */
    return memory->maps >= 0 && own_memory_read(memory, (uintptr_t)memory, sizeof(int)) == sizeof(int) &&
           memcmp(memory->buffer, memory, sizeof(int)) == 0;
}

void own_memory_close(struct own_memory *memory)
{
    const int descriptors[] = {memory->maps, memory->contents, memory->pages};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            os_close(descriptors[i]);
}

/* Keeps the start of a long line. */
static bool read_line(struct own_memory *memory, char line[LINE_SIZE])
{
    for (size_t length = 0;;) {
        if (memory->maps_next == memory->maps_length) {
            long count = os_read(memory->maps, memory->maps_buffer, sizeof memory->maps_buffer);
            if (count <= 0)
                return false;
            memory->maps_next = 0;
            memory->maps_length = (size_t)count;
        }
        char next = memory->maps_buffer[memory->maps_next++];
        if (next == '\n') {
            line[length] = '\0';
            return true;
        }
        if (length + 1 < LINE_SIZE)
            line[length++] = next;
    }
}

static uintptr_t take_hexadecimal(const char **text)
{
    uintptr_t value = 0;
    for (char digit; (digit = *(*text)++) != '-' && digit != ' ' && digit != '\0';)
        value = value * HEXADECIMAL + (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + DECIMAL);
    return value;
}

/* For a line such as "Swap:     12 kB". */
static bool has_amount(const char *line, const char *name)
{
    return string_after_prefix(line, name) && !string_contains(line, " 0 kB");
}

bool own_memory_next(struct own_memory *memory, struct own_mapping *mapping)
{
    char line[LINE_SIZE] = "";
    if (!read_line(memory, line))
        return false;
    const char *next = line;
    *mapping = (struct own_mapping){.start = take_hexadecimal(&next)};
    mapping->end = take_hexadecimal(&next);
    mapping->readable = next[0] == 'r';
    mapping->writable = next[1] == 'w';
    mapping->shared = next[3] == 's';
    mapping->is_main_stack = string_contains(next, " [stack]");

    while (read_line(memory, line) && !string_after_prefix(line, "VmFlags:")) {
        mapping->written |= has_amount(line, "Anonymous:") || has_amount(line, "Swap:") ||
                            has_amount(line, "Private_Hugetlb:");
        mapping->used |= mapping->written || has_amount(line, "Rss:");
    }
    mapping->is_device = string_contains(line, " io ") || string_contains(line, " pf ");
    return true;
}

/* /proc reads protected pages too, but is closed to a process that has changed its user. */
size_t own_memory_read(struct own_memory *memory, uintptr_t address, size_t size)
{
    struct iovec to = {memory->buffer, size}, from = {(void *)address, size};
    long count = memory->contents >= 0 ? KERNEL(pread64, memory->contents, memory->buffer, size, address)
                                       : KERNEL(process_vm_readv, os_thread_id(), &to, 1, &from, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

static void scan_pages(struct own_memory *memory, struct marker *marker, uintptr_t start, uintptr_t end)
{
    while (start < end) {
        size_t count = own_memory_read(memory, start, min_size(end - start, sizeof memory->buffer));
        mark_words(marker, memory->buffer, count);
        start = count > 0 ? start + count : align_up(start + 1, os_page_size());
    }
}

void own_memory_scan(struct own_memory *memory, struct marker *marker, uintptr_t start, uintptr_t end)
{
    size_t page = os_page_size();
    start = align_up(start, sizeof(uint64_t));
    while (start < end && end - start > sizeof memory->buffer && memory->pages >= 0) {
        size_t first = start / page, wanted = min_size((end - 1) / page + 1 - first, PAGEMAP_ENTRIES);
        long size = KERNEL(pread64, memory->pages, memory->pagemap, wanted * sizeof(uint64_t),
                           first * sizeof(uint64_t));
        if (size != (long)(wanted * sizeof(uint64_t)))
            break;
        for (size_t i = 0; i < wanted; i++) {
            size_t run = i;
            while (i < wanted && memory->pagemap[i] & PAGE_PRESENT_OR_SWAPPED)
                i++;
            scan_pages(memory, marker, max_size(start, (first + run) * page),
                       min_size(end, (first + i) * page));
        }
        start = (first + wanted) * page;
    }
    scan_pages(memory, marker, start, end);
}
