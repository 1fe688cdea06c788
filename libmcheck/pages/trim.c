#include "libmcheck/pages/trim.h"

#include "libmcheck/pages/records.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/rt/bitmap.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/probe.h"

#include <sys/mman.h>

size_t trim_length(size_t top_size, size_t threshold, size_t pad, size_t step)
{
    /* Compare first and subtract after: a top that is smaller than the pad has nothing to give. */
    if (top_size < threshold || top_size <= pad)
        return 0;
    return align_down(top_size - pad, step);
}

size_t heap_top_size(const struct heap *heap)
{
    return excess_over(bitmap_end_of_last(heap->dirty_map, heap->committed, true), heap->top) * GRANULE;
}

/* Where an empty mapping still counts against the system's limit, purging it is not enough.  A set-uid
 * program cannot trust /proc to say. */
static bool must_decommit(void)
{
    enum { UNKNOWN, NO, YES };
    static int answer;
    if (__atomic_load_n(&answer, __ATOMIC_RELAXED) == UNKNOWN)
        __atomic_store_n(&answer, os_is_secure() || os_accounts_strictly() ? YES : NO, __ATOMIC_RELAXED);
    return __atomic_load_n(&answer, __ATOMIC_RELAXED) == YES;
}

static void mark_clean(struct heap *heap, size_t first, size_t limit)
{
    heap->dirty_granules -= (uint32_t)bitmap_assign(heap->dirty_map, first, limit, false);
}

bool heap_shrink(struct heap *heap, size_t length)
{
    size_t top_size = heap_top_size(heap);
    if (length == 0 || length > top_size || !is_aligned(length, span_step()))
        return false;
    size_t first = heap->top + (top_size - length) / GRANULE;
    /* Clean granules just below go too, since they may still count against the system's commit limit. */
    first = max_size(heap->top, bitmap_end_of_last(heap->dirty_map, first, true));
    char *start = heap_granule(heap, first);
    /* To the end of what is committed: a huge page makes more resident than was ever used. */
    size_t reach = (heap->committed - first) * GRANULE;

    /* Locked memory cannot be purged, but it can be replaced. */
    if (must_decommit() || !os_purge(start, reach)) {
        if (!os_decommit(start, reach))
            return false;
        heap->committed = (uint32_t)first;
        heap_private(heap)->huge_from = SIZE_MAX;
    }
    mark_clean(heap, first, first + reach / GRANULE);
    PROBE(heap_less, heap, length);
    return true;
}

/* The kernel would in time fill the holes again, to make huge pages. */
static void stop_huge_pages_below_top(struct heap *heap)
{
    struct heap_private *internal = heap_private(heap);
    size_t limit = min_size(align_up(heap->top, HUGE_PAGE / GRANULE), heap->committed);
    if (internal->huge_from < limit && os_advise(heap_granule(heap, internal->huge_from),
                                                 (limit - internal->huge_from) * GRANULE, MADV_NOHUGEPAGE))
        internal->huge_from = limit;
}

bool heap_purge_in_span(struct heap *heap, char *start, size_t length)
{
    stop_huge_pages_below_top(heap);
    heap_private(heap)->merge_from = max_size(heap_private(heap)->merge_from, heap->top);
    return os_purge(start, length);
}

/* It may take several steps: clean granules in the top count towards its size, but free no memory. */
static void shrink_top(struct heap *heap, size_t dirty_to_keep)
{
    for (bool shrank = true; shrank;) {
        size_t top_size = heap_top_size(heap),
               wanted = excess_over(heap->dirty_granules, dirty_to_keep) * GRANULE;
        shrank = heap_shrink(heap, trim_length(top_size, 0, excess_over(top_size, wanted), span_step()));
    }
}

/* From high to low, since low granules are the first to be used again. */
static void purge_between_spans(struct heap *heap, size_t dirty_to_keep)
{
    size_t limit = heap->top;
    while (heap->dirty_granules > dirty_to_keep &&
           (limit = bitmap_end_of_last(heap->dirty_map, limit, true)) > 0) {
        size_t first = bitmap_end_of_last(heap->dirty_map, limit, false);
        if (!os_purge(heap_granule(heap, first), (limit - first) * GRANULE))
            return;
        mark_clean(heap, first, limit);
        PROBE(heap_less, heap, (limit - first) * GRANULE);
        limit = first;
    }
}

size_t heap_trim(struct heap *heap, size_t wanted, bool for_long)
{
    size_t dirty = heap->dirty_granules;
    size_t dirty_to_keep = excess_over(dirty, wanted / GRANULE);
    shrink_top(heap, dirty_to_keep);
    purge_between_spans(heap, dirty_to_keep);
    if (for_long && heap->dirty_granules < dirty)
        stop_huge_pages_below_top(heap);
    records_purge(heap);
    return (dirty - heap->dirty_granules) * GRANULE;
}
