#include "libmcheck/leaks/memory.h"

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/text/scan.h"

#include <fcntl.h>
#include <string.h>

enum { LINE_SIZE = 384, WORD = sizeof(uint64_t) };

/* A scan that could read nothing would call every block a leak, so this tries a read. */
bool own_memory_open(struct own_memory *memory)
{
    static const char sample[] = "sample";
    memory->pages = own_pages_open();
    return own_pages_read(memory->pages, (uintptr_t)sample, memory->buffer, sizeof sample) == sizeof sample &&
           memcmp(memory->buffer, sample, sizeof sample) == 0;
}

/* Reads overlap by a word less a byte, since an unaligned pointer may lie across the end of one. */
static void scan_pages(struct own_memory *memory, struct marker *marker, uintptr_t start, uintptr_t end)
{
    while (start + WORD <= end) {
        size_t count = own_pages_read(memory->pages, start, memory->buffer,
                                      min_size(end - start, sizeof memory->buffer));
        mark_bytes(marker, start, memory->buffer, count);
        start = count >= WORD ? start + count - (WORD - 1) : align_up(start + 1, os_page_size());
    }
}

static void scan_used_pages(struct own_memory *memory, struct marker *marker, uintptr_t start, uintptr_t end,
                            enum page_test test)
{
    size_t page = os_page_size();
    if (test == PAGES_ALL || (test == PAGES_PRIVATE && end - start <= sizeof memory->buffer)) {
        scan_pages(memory, marker, start, end);
        return;
    }
    uintptr_t run = start; /* where the current run of used pages starts */
    for (uintptr_t at = start - start % page; at < end;) {
        bool used[PAGES_AT_ONCE];
        size_t count = min_size((end - at - 1) / page + 1, PAGES_AT_ONCE);
        own_pages_used(memory->pages, at, count, test == PAGES_SHARED, used);
        for (size_t i = 0; i < count; i++, at += page) {
            if (!used[i]) {
                scan_pages(memory, marker, run, at);
                run = at + page;
            }
        }
    }
    scan_pages(memory, marker, run, end);
}

void own_memory_scan(struct own_memory *memory, struct marker *marker, uintptr_t start, uintptr_t end,
                     enum page_test test)
{
    struct root_range stale = memory->stale;
    if (start < stale.end && stale.end <= end) {
        scan_used_pages(memory, marker, start, max_size(start, stale.start), test);
        start = stale.end;
    }
    scan_used_pages(memory, marker, start, end, test);
}

/* For a line such as "Swap:     12 kB". */
static bool has_amount(const char *line, const char *name)
{
    return string_after_prefix(line, name) && !string_contains(line, " 0 kB");
}

static bool read_mapping(struct line_reader *reader, struct own_mapping *mapping)
{
    char line[LINE_SIZE] = "";
    if (!os_read_line(reader, line, sizeof line))
        return false;
    const char *next = line;
    *mapping = (struct own_mapping){.start = scan_number(&next, HEXADECIMAL)};
    mapping->end = scan_number(&next, HEXADECIMAL);
    mapping->readable = next[0] == 'r';
    mapping->writable = next[1] == 'w';
    mapping->shared = next[3] == 's';
    mapping->is_main_stack = string_contains(next, " [stack]");
    mapping->is_unlinked = string_contains(next, " (deleted)");

    while (os_read_line(reader, line, sizeof line) && !string_after_prefix(line, "VmFlags:")) {
        mapping->resident |= has_amount(line, "Rss:");
        mapping->swapped |= has_amount(line, "Swap:");
        mapping->written |=
            mapping->swapped || has_amount(line, "Anonymous:") || has_amount(line, "Private_Hugetlb:");
    }
    mapping->is_device = string_contains(line, " io ") || string_contains(line, " pf ");
    return true;
}

void own_mappings_each(void (*visit)(void *context, const struct own_mapping *mapping), void *context)
{
    char buffer[8 * KIB];
    struct line_reader reader = {os_open("/proc/thread-self/smaps", O_RDONLY, 0), buffer,
                                 .capacity = sizeof buffer};
    if (reader.descriptor < 0)
        return;
    for (struct own_mapping mapping; read_mapping(&reader, &mapping);)
        visit(context, &mapping);
    os_close(reader.descriptor);
}
