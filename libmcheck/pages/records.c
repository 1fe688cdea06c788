/* Next fit over a bitmap of cache lines.  The search goes back to the start only once enough has been freed
 * to make that worth while; until then the area grows at `record_mark`. */
#include "libmcheck/pages/records.h"

#include "libmcheck/pages/root.h"
#include "libmcheck/rt/bitmap.h"
#include "libmcheck/rt/os/os.h"

#include <string.h>

#define COMMIT_STEP (256 * KIB)

static size_t lines_for(size_t size)
{
    return align_up(size, CACHE_LINE) / CACHE_LINE;
}

size_t records_commit_size(size_t needed, size_t most)
{
    return min_size(align_up(needed, COMMIT_STEP), align_up(most, root.page_size));
}

static bool commit_lines(struct heap *heap, size_t limit)
{
    struct heap_books *books = heap_books(heap);
    size_t offset = (size_t)(books->records - (char *)heap);
    size_t needed = offset + limit * CACHE_LINE;
    if (needed <= heap->metadata_committed)
        return true;
    size_t size = records_commit_size(needed, offset + books->record_lines * CACHE_LINE);
    if (!os_commit((char *)heap + heap->metadata_committed, size - heap->metadata_committed))
        return false;
    heap->metadata_committed = (uint32_t)size;
    return true;
}

static size_t find_lines(struct heap_books *books, size_t lines, bool from_start)
{
    if (from_start)
        books->record_rover = books->record_lines_freed = 0;
    return bitmap_find_run(books->record_map, books->record_rover, books->record_lines, lines, false);
}

void *records_allocate(struct heap *heap, size_t size)
{
    struct heap_books *books = heap_books(heap);
    size_t lines = lines_for(size);
    size_t first = find_lines(books, lines, false);
    bool worth_going_back = books->record_lines_freed >= max_size(lines, books->record_mark / 16);
    if (first == books->record_lines || (first + lines > books->record_mark && worth_going_back))
        first = find_lines(books, lines, true);
    if (first == books->record_lines || !commit_lines(heap, first + lines))
        return NULL;
    bitmap_assign(books->record_map, first, first + lines, true);
    books->record_rover = first + lines;
    books->record_mark = max_size(books->record_mark, first + lines);
    return books->records + first * CACHE_LINE;
}

void records_free(struct heap *heap, void *record, size_t size)
{
    struct heap_books *books = heap_books(heap);
    size_t first = (size_t)((char *)record - books->records) / CACHE_LINE;
    memset(record, 0,
           size); /* now rather than later, so that a new record touches only the pages that it uses */
    books->record_lines_freed += bitmap_assign(books->record_map, first, first + lines_for(size), false);
}

void records_purge(struct heap *heap)
{
    struct heap_books *books = heap_books(heap);
    size_t page = root.page_size, mark = books->record_mark;
    if (books->record_lines_freed < COMMIT_STEP / CACHE_LINE)
        return;
    for (size_t first = 0;
         (first = bitmap_find_run(books->record_map, first, mark, page / CACHE_LINE, false)) < mark;) {
        size_t limit = bitmap_next(books->record_map, first, mark, true);
        uintptr_t start = align_up((uintptr_t)books->records + first * CACHE_LINE, page);
        uintptr_t end = align_down((uintptr_t)books->records + limit * CACHE_LINE, page);
        if (start < end)
            os_purge((void *)start, end - start);
        first = limit;
    }
    books->record_mark = bitmap_end_of_last(books->record_map, mark, true);
    books->record_rover = books->record_lines_freed = 0;
}
