#include "libmcheck/leaks/census.h"

#include "libmcheck/pages/root.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/sort.h"

/* The heap is walked twice: once with no census, to learn how large its tables must be. */
struct walk {
    struct census *census;
    struct view view;
    size_t ranges, spans, slots;
    bool damaged;
};

static void add_span(struct walk *walk, const struct heap_view *heap, uintptr_t record)
{
    struct span_view view;
    if (span_open(walk->census ? &walk->census->view : &walk->view, heap, record, &view) != READ_OK) {
        walk->damaged = true;
        return;
    }
    if (walk->census)
        walk->census->spans[walk->spans] = (struct counted_span){
            .base = (uintptr_t)view.record.base,
            .end = span_slots_end(&view.record),
            .first = (uint32_t)walk->slots,
            .view = view,
        };
    walk->spans++;
    walk->slots += view.record.slot_count;
}

static void add_spans(struct walk *walk, const struct owned_range *range)
{
    struct heap_view heap;
    if (range->kind == OWNED_MAPPED)
        add_span(walk, NULL, range->record);
    if (range->kind != OWNED_HEAP)
        return;
    if (heap_open(&walk->view, range->record, &heap) != READ_OK) {
        walk->damaged = true;
        return;
    }
    uintptr_t record;
    for (uint32_t granule = 0; (record = heap_next_span(&heap, &granule)) != 0; granule++)
        add_span(walk, &heap, record);
}

static void add_range(struct walk *walk, const void *start, size_t length, enum owned_kind kind,
                      const void *record)
{
    struct owned_range range = {(uintptr_t)start, (uintptr_t)start + length, kind, (uintptr_t)record};
    if (walk->census)
        walk->census->owned[walk->ranges] = range;
    else
        add_spans(walk, &range);
    walk->ranges++;
}

static void add_ranges(struct walk *walk)
{
    for (size_t id = 0; id < COUNT_OF(root.arenas); id++)
        for (size_t kind = 0; root.arenas[id] && kind < HEAP_KINDS; kind++)
            for (const struct heap *heap = root.arenas[id]->heaps[kind]; heap; heap = heap->next)
                add_range(walk, heap, heap->length, OWNED_HEAP, heap);
    for (const struct span *span = root.mapped; span; span = span->next)
        add_range(walk, span->start, span->length, OWNED_MAPPED, span);
    for (const struct internal_mapping *mapping = (const void *)os_internal_mappings; mapping;
         mapping = (const void *)mapping->next)
        add_range(walk, mapping, mapping->length, OWNED_OTHER, NULL);

    const struct loaded_module *ours = module_of_library();
    if (ours)
        add_range(walk, (const void *)ours->start, ours->end - ours->start, OWNED_OTHER, NULL);
    else
        add_range(walk, &root, sizeof root, OWNED_OTHER, NULL);
}

static bool starts_lower(const void *left, const void *right)
{
    return ((const struct owned_range *)left)->start < ((const struct owned_range *)right)->start;
}

struct counted_span *census_span_near(const struct census *census, uintptr_t address)
{
    struct counted_span *span = census->spans;
    for (size_t left = census->span_count; left > 1; left -= left / 2)
        span += span[left / 2].base <= address ? left / 2 : 0;
    return span;
}

static const struct counted_span *span_numbered(struct census *census, uint32_t number)
{
    const struct counted_span *span = census->recent;
    if (number - span->first < span->view.record.slot_count)
        return span;
    span = census->spans;
    for (size_t left = census->span_count; left > 1; left -= left / 2)
        span += span[left / 2].first <= number ? left / 2 : 0;
    return census->recent = span;
}

static uint32_t find_block(void *context, uint64_t address)
{
    struct census *census = context;
    const struct counted_span *span = census->recent;
    if (address - span->base >= span->end - span->base)
        span = census_span_near(census, address);
    /* A guarded block has no canary after it, so a pointer to its end may be at its span's end. */
    if (address - span->base > span->end - span->base)
        return MARK_NO_BLOCK;
    census->recent = span;
    uint32_t index = (uint32_t)span_nearest_slot(&span->view, address);
    if (census->marker.marks[span->first + index] >= MARK_REACHABLE)
        return MARK_NO_BLOCK;
    struct block_record block = span_block(&span->view, index, span->view.words[index]);
    return mark_points_into(address - block.address, block.size) ? span->first + index : MARK_NO_BLOCK;
}

static struct block_origin block_origin(void *context, uint32_t number)
{
    struct block_record block = census_block(context, number);
    return (struct block_origin){block.size, block.allocated_at};
}

/* A block of a page or more is read through the kernel too: the program may have given one of its pages a
 * guard region or a protection key, which no list of mappings shows. */
static void scan_block(struct marker *marker, uint32_t number)
{
    struct census *census = marker->context;
    struct block_record block = census_block(census, number);
    const struct counted_span *span = census->recent;
    size_t size = block.state == BLOCK_LIVE ? block.size : span->view.record.slot_size;
    if (span->protected || size >= os_page_size())
        own_memory_scan(&census->memory, marker, block.address, block.address + size, PAGES_PRIVATE);
    else
        mark_bytes(marker, block.address, (const void *)block.address, size);
}

/* Two kinds of slot are roots: one in the state SLOT_BUSY, which a stopped thread may be half way through
 * resizing, and a memory context's, which the context will free. */
static void mark_slots(struct marker *marker, const struct counted_span *span)
{
    for (uint32_t index = 0; index < span->view.record.slot_count; index++) {
        enum slot_state state = word_state(span->view.words[index]);
        if (state == SLOT_BUSY || (state == SLOT_LIVE && span->view.record.context != 0))
            mark_block(marker, span->first + index);
        else if (state != SLOT_LIVE)
            marker->marks[span->first + index] = MARK_IGNORED;
    }
}

static struct census *lay_out(const struct walk *sizes)
{
    enum { SCRATCH_RANGES = 2 }; /* the census itself, and the caller's */
    size_t owned = sizeof(struct census);
    size_t spans = owned + (sizes->ranges + SCRATCH_RANGES) * sizeof(struct owned_range);
    size_t pending = spans + max_size(sizes->spans, 1) * sizeof(struct counted_span);
    size_t holders = pending + sizes->slots * sizeof(uint32_t);
    size_t marks = holders + sizes->slots * sizeof(uint32_t);
    size_t referrers = marks + sizes->slots;
    size_t length = align_up(referrers + sizes->slots, os_page_size());
    char *mapping = os_map(length);
    struct census *census = (void *)mapping;
    if (!census)
        return NULL;
    census->length = length;
    census->view = sizes->view;
    census->owned = (void *)(mapping + owned);
    census->recent = census->spans = (void *)(mapping + spans);
    census->marker = (struct marker){
        .count = (uint32_t)sizes->slots,
        .context = census,
        .find = find_block,
        .origin = block_origin,
        .scan = scan_block,
        .marks = (void *)(mapping + marks),
        .pending = (void *)(mapping + pending),
        .holders = (void *)(mapping + holders),
        .referrers = (void *)(mapping + referrers),
    };
    return census;
}

struct census *census_take(const void *scratch, size_t scratch_length)
{
    struct walk walk = {.view = root_view()};
    add_ranges(&walk);
    struct census *census = walk.damaged || walk.slots >= MARK_NO_BLOCK ? NULL : lay_out(&walk);
    if (!census)
        return NULL;

    walk = (struct walk){.census = census, .view = census->view};
    add_ranges(&walk);
    add_range(&walk, census, census->length, OWNED_OTHER, NULL);
    add_range(&walk, scratch, scratch_length, OWNED_OTHER, NULL);
    sort_items(census->owned, walk.ranges, sizeof *census->owned, starts_lower);
    for (size_t i = 0; i < walk.ranges; i++)
        add_spans(&walk, &census->owned[i]);
    census->owned_count = walk.ranges;
    census->span_count = walk.spans;

    for (size_t i = 0; i < census->span_count; i++) {
        mark_slots(&census->marker, &census->spans[i]);
        mark_add_range(&census->marker, census->spans[i].base, census->spans[i].end);
    }
    return census;
}

void census_protect(struct census *census, uintptr_t start, uintptr_t end)
{
    for (struct counted_span *span = census_span_near(census, start);
         span < census->spans + census->span_count && span->base < end; span++)
        span->protected |= span->end > start;
}

struct block_record census_block(struct census *census, uint32_t number)
{
    const struct counted_span *span = span_numbered(census, number);
    return span_block(&span->view, number - span->first, span->view.words[number - span->first]);
}
