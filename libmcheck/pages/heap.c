#include "libmcheck/pages/heap.h"

#include "libmcheck/pages/guard_pages.h"
#include "libmcheck/pages/page_map.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/rt/bitmap.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/probe.h"

#include <sys/mman.h>

#define SMALL_COMMIT (512 * KIB)

/* Where each part lies, as an offset from the heap's start. */
struct heap_plan {
    size_t used_map, dirty_map, span_at, record_map, records;
    size_t record_lines;
    size_t data, length, alignment;
};

static struct heap_plan plan_heap(enum heap_kind kind, size_t size)
{
    size_t granules = size / GRANULE;
    struct heap_plan plan = {.alignment = kind == HEAP_DENSE && size > HUGE_PAGE ? HUGE_PAGE : span_step()};
    /* The smallest slots, of 16 bytes, need a 4-byte word each; in a sparse heap the records take under 3%.
     */
    plan.record_lines = (kind == HEAP_DENSE ? size / 16 * 5 : size / 32) / CACHE_LINE;
    plan.used_map = align_up(sizeof(struct heap) + sizeof(struct heap_private), CACHE_LINE);
    plan.dirty_map = plan.used_map + map_size(granules);
    plan.span_at = plan.dirty_map + map_size(granules);
    plan.record_map = align_up(plan.span_at + granules * sizeof(uint32_t), CACHE_LINE);
    plan.records = align_up(plan.record_map + map_size(plan.record_lines), CACHE_LINE);
    size_t metadata = align_up(plan.records + plan.record_lines * CACHE_LINE, root.page_size);
    /* A page is never committed on each side of the granules, so no overrun reaches any heap's metadata. */
    plan.data = align_up(metadata + root.page_size, plan.alignment);
    plan.length = plan.data + size + root.page_size;
    return plan;
}

static size_t metadata_to_commit(size_t needed, size_t most)
{
    return min_size(align_up(needed, METADATA_STEP), align_up(most, root.page_size));
}

struct heap *heap_create(uint16_t arena, enum heap_kind kind, size_t size)
{
    struct heap_plan plan = plan_heap(kind, size);
    char *start = os_reserve(plan.length, plan.alignment);
    if (!start)
        return NULL;
    os_leave_out_of_cores(start, plan.length);
    size_t committed = metadata_to_commit(plan.records + 1, plan.records + plan.record_lines * CACHE_LINE);
    if (!page_map_prepare(start + plan.data, size) || !os_commit(start, committed)) {
        os_unmap(start, plan.length);
        return NULL;
    }

    struct heap *heap = (struct heap *)start;
    *heap = (struct heap){
        .version = FORMAT_VERSION,
        .arena = arena,
        .kind = (uint8_t)kind,
        .self = heap,
        .root = &root,
        .patterns = root.patterns,
        .length = plan.length,
        .data = start + plan.data,
        .granules = (uint32_t)(size / GRANULE),
        .span_at = (uint32_t *)(start + plan.span_at),
        .used_map = (uint64_t *)(start + plan.used_map),
        .dirty_map = (uint64_t *)(start + plan.dirty_map),
        .metadata_committed = (uint32_t)committed,
    };
    *heap_private(heap) = (struct heap_private){
        .no_free_run = SIZE_MAX,
        .huge_from = SIZE_MAX,
        .guards_by_advice = kind == HEAP_GUARDED && guard_advice_works(),
        .records = start + plan.records,
        .record_map = (uint64_t *)(start + plan.record_map),
        .record_lines = plan.record_lines,
    };
    __atomic_store_n(&heap->magic, HEAP_MAGIC, __ATOMIC_RELEASE); /* last, for a reader outside the process */
    PROBE(heap_new, heap, size);
    return heap;
}

bool heap_commit_records(struct heap *heap, size_t lines)
{
    size_t offset = (size_t)(heap_private(heap)->records - (char *)heap),
           needed = offset + lines * CACHE_LINE;
    if (needed <= heap->metadata_committed)
        return true;
    size_t size = metadata_to_commit(needed, offset + heap_private(heap)->record_lines * CACHE_LINE);
    if (!os_commit((char *)heap + heap->metadata_committed, size - heap->metadata_committed))
        return false;
    heap->metadata_committed = (uint32_t)size;
    return true;
}

bool heap_destroy(struct heap *heap)
{
    __attribute__((unused)) size_t size = (size_t)heap->granules * GRANULE; /* unused without probes */
    if (!os_unmap(heap, heap->length))
        return false;
    PROBE(heap_free, heap, size);
    return true;
}

size_t heap_find(struct heap *heap, size_t count, bool dirty)
{
    struct heap_private *internal = heap_private(heap);
    size_t *no_run = dirty ? &internal->no_dirty_run : &internal->no_free_run;
    if (count >= *no_run || heap_is_corrupt(heap) || internal->guards_failed)
        return NO_GRANULE;
    size_t limit = dirty ? heap->committed : heap->granules;
    size_t first = bitmap_find_run(dirty ? heap->dirty_map : heap->used_map, 0, limit, count, dirty);
    if (first < limit)
        return first;
    *no_run = count;
    return NO_GRANULE;
}

static void merge_full_pages(struct heap *heap)
{
    size_t start = align_up(heap_private(heap)->merge_from * GRANULE, HUGE_PAGE);
    size_t length = excess_over(align_down((size_t)heap->committed * GRANULE, HUGE_PAGE), start);
    /* A heap of only one huge page is left alone: many of its spans are the first of their class, and barely
     * used. */
    if (length > HUGE_PAGE && heap->used_granules >= heap->committed - heap->committed / 16 &&
        settings.may_merge_pages)
        os_advise(heap->data + start, length, MADV_COLLAPSE);
}

void heap_after_fork(struct heap *heap)
{
    struct heap_private *internal = heap_private(heap);
    internal->merge_from = heap->top;
    if (internal->huge_from < heap->granules &&
        os_advise(heap_granule(heap, internal->huge_from), (heap->granules - internal->huge_from) * GRANULE,
                  MADV_NOHUGEPAGE))
        internal->huge_from = SIZE_MAX;
}

bool heap_grow(struct heap *heap, size_t limit, enum huge_pages huge)
{
    if (limit <= heap->committed)
        return true;
    /* Committed memory counts against the limit on locked memory, so a small heap takes small steps. */
    size_t step = limit * GRANULE < HUGE_PAGE || os_locks_new_memory() ? SMALL_COMMIT : HUGE_PAGE;
    limit = min_size(align_up(limit, step / GRANULE), heap->granules);
    char *start = heap_granule(heap, heap->committed);
    size_t length = (limit - heap->committed) * GRANULE;
    struct heap_private *internal = heap_private(heap);
    if (huge == HUGE_BEHIND)
        merge_full_pages(heap);
    /* Advise the whole rest of the heap at once, so that the kernel keeps later growth in one mapping. */
    if (huge == HUGE_AHEAD && internal->huge_from > heap->committed &&
        os_advise(start, (size_t)(heap->granules - heap->committed) * GRANULE, MADV_HUGEPAGE))
        internal->huge_from = heap->committed;
    if (!(heap->kind == HEAP_GUARDED ? guard_prepare(internal->guards_by_advice, start, length)
                                     : os_commit(start, length)))
        return false;
    heap->committed = (uint32_t)limit;
    PROBE(heap_more, heap, limit * GRANULE);
    return true;
}

size_t heap_take(struct heap *heap, size_t first, size_t count)
{
    size_t dirty = bitmap_assign(heap->dirty_map, first, first + count, false);
    heap->dirty_granules -= (uint32_t)dirty;
    heap->used_granules += (uint32_t)bitmap_assign(heap->used_map, first, first + count, true);
    heap->top = (uint32_t)max_size(heap->top, first + count);
    return dirty;
}

void heap_give(struct heap *heap, size_t first, size_t count, bool dirty)
{
    heap->used_granules -= (uint32_t)bitmap_assign(heap->used_map, first, first + count, false);
    heap->dirty_granules += (uint32_t)bitmap_assign(heap->dirty_map, first, first + count, dirty);
    if (first + count == heap->top)
        heap->top = (uint32_t)bitmap_end_of_last(heap->used_map, first, true);
    heap_private(heap)->no_free_run = heap_private(heap)->no_dirty_run = SIZE_MAX;
}
