/* Next fit over a bitmap of cache lines.  The search goes back to the start only once enough has been freed
 * to make that worth while; until then the area grows at `record_mark`. */
#include "libmcheck/pages/records.h"

#include "libmcheck/pages/root.h"
#include "libmcheck/rt/bitmap.h"
#include "libmcheck/rt/os/os.h"

#include <string.h>

static size_t lines_for(size_t size)
{
    return align_up(size, CACHE_LINE) / CACHE_LINE;
}

static size_t find_lines(struct heap_private *internal, size_t lines, bool from_start)
{
    if (from_start)
        internal->record_rover = internal->record_lines_freed = 0;
    return bitmap_find_run(internal->record_map, internal->record_rover, internal->record_lines, lines,
                           false);
}

void *records_allocate(struct heap *heap, size_t size)
{
    struct heap_private *internal = heap_private(heap);
    size_t lines = lines_for(size);
    size_t first = find_lines(internal, lines, false);
    bool worth_going_back = internal->record_lines_freed >= max_size(lines, internal->record_mark / 16);
    if (first == internal->record_lines || (first + lines > internal->record_mark && worth_going_back))
        first = find_lines(internal, lines, true);
    if (first == internal->record_lines || !heap_commit_records(heap, first + lines))
        return NULL;
    bitmap_assign(internal->record_map, first, first + lines, true);
    internal->record_rover = first + lines;
    internal->record_mark = max_size(internal->record_mark, first + lines);
    return internal->records + first * CACHE_LINE;
}

void records_free(struct heap *heap, void *record, size_t size)
{
    struct heap_private *internal = heap_private(heap);
    size_t first = (size_t)((char *)record - internal->records) / CACHE_LINE;
    /* Cleared now, so that a new record touches only the pages that it uses. */
    memset(record, 0, size);
    internal->record_lines_freed +=
        bitmap_assign(internal->record_map, first, first + lines_for(size), false);
}

void records_purge(struct heap *heap)
{
    struct heap_private *internal = heap_private(heap);
    size_t page = root.page_size, mark = internal->record_mark;
    if (internal->record_lines_freed < METADATA_STEP / CACHE_LINE)
        return;
    for (size_t first = 0;
         (first = bitmap_find_run(internal->record_map, first, mark, page / CACHE_LINE, false)) < mark;) {
        size_t limit = bitmap_next(internal->record_map, first, mark, true);
        uintptr_t start = align_up((uintptr_t)internal->records + first * CACHE_LINE, page);
        uintptr_t end = align_down((uintptr_t)internal->records + limit * CACHE_LINE, page);
        if (start < end)
            os_purge((void *)start, end - start);
        first = limit;
    }
    internal->record_mark = bitmap_end_of_last(internal->record_map, mark, true);
    internal->record_rover = internal->record_lines_freed = 0;
}
