/* Books every span of every heap, and the granules between them. */
#include "cli/base/file.h"
#include "cli/base/progress.h"
#include "cli/heaps/mcheck/state.h"

static struct heap_accounts *class_accounts(struct mcheck *mcheck, const struct span *span)
{
    /* Blocks with a span to themselves are grouped by powers of two. */
    uint64_t size = span->slot_size - span->fence;
    if (span->kind != SPAN_SLOTS)
        size = UINT64_C(2) << floor_log2(max_size(size, MIN_ALIGNMENT) - 1);
    struct heap_class *class = g_hash_table_lookup(mcheck->classes, GSIZE_TO_POINTER(size));
    if (!class) {
        class = g_new0(struct heap_class, 1);
        class->size = size;
        g_hash_table_insert(mcheck->classes, GSIZE_TO_POINTER(size), class);
    }
    return &class->accounts;
}

static void book_slots(struct mcheck *mcheck, const struct span_view *span, struct heap_accounts *accounts)
{
    const struct span *record = &span->record;
    bool is_protected = record->flags & SPAN_PROTECTED;
    for (size_t index = 0; index < record->used_count; index++) {
        uint32_t word = span->words[index];
        struct block_record block = span_block(span, index, word);
        if (word_state(word) == SLOT_BUSY) {
            struct range slot = {block.address, block.address + record->slot_size};
            g_array_append_val(mcheck->heap->busy, slot);
        }
        enum block_place place = PLACE_LIVE;
        if (block.state == BLOCK_LIVE) {
            accounts->live_blocks++;
            accounts->live += block.size;
        } else if (span_slot_is_thinned(record, word)) {
            place = PLACE_FREE; /* its bytes are booked by book_unused_slots */
        } else if (map_has(span->free_map, index) || word_is_free_as(word, FREE_RETIRED)) {
            place = PLACE_FREE;
            accounts->free += record->slot_size;
        } else {
            place = PLACE_CACHED;
            accounts->cached_blocks++;
            accounts->cached += is_protected ? 0 : record->slot_size;
        }
        block.size = MIN(block.size, span_slots_end(record) - block.address);
        if (mcheck->parts & HEAP_BLOCKS && block.state != BLOCK_NONE)
            heap_add_block(mcheck->heap,
                           &(struct heap_block){block.address, block.size, block.allocated_at, block.freed_at,
                                                block.context, (uint8_t)place, block.family});
    }
}

/* Those whose pages may not be resident: the thinned ones, and all from `used_count` on. */
static void book_unused_slots(struct mcheck *mcheck, const struct span_view *span,
                              struct heap_accounts *accounts)
{
    const struct span *record = &span->record;
    uint64_t base = (uintptr_t)record->base;
    for (size_t first = 0, index = 0; index <= record->used_count; index++) {
        if (index < record->used_count && span_slot_is_thinned(record, span->words[index]))
            continue;
        size_t limit = index < record->used_count ? index : record->slot_count;
        if (first < limit)
            heap_book_unused(mcheck->heap, accounts, base + first * record->slot_size,
                             base + limit * record->slot_size);
        first = index + 1;
    }
}

static void book_span(struct mcheck *mcheck, const struct span_view *span, struct heap_accounts *total)
{
    const struct span *record = &span->record;
    uint64_t start = (uintptr_t)record->start;
    struct heap_accounts accounts = {0};
    book_slots(mcheck, span, &accounts);
    book_unused_slots(mcheck, span, &accounts);
    if (accounts.live_blocks + accounts.cached_blocks > 0)
        accounts.scattered = accounts.free;

    /* What is left of the span is overhead, except for guard pages and freed guarded blocks, which take no
     * memory. */
    uint64_t rest = excess_over(record->length, heap_held(&accounts) + accounts.released);
    accounts.overhead = rest;
    if (record->flags & SPAN_PROTECTED)
        accounts.overhead = 0;
    else if (record->kind == SPAN_GUARDED)
        accounts.overhead = min_size(rest, -accounts.live % mcheck->target->page_size);
    accounts.released += rest - accounts.overhead;

    heap_accounts_add(total, &accounts);
    heap_accounts_add(class_accounts(mcheck, record), &accounts);
    struct heap_context *context = g_hash_table_lookup(mcheck->contexts, GUINT_TO_POINTER(record->context));
    if (context)
        heap_accounts_add(&context->accounts, &accounts);
    if (!mcheck->target->complete && target_is_missing(mcheck->target, start, start + record->length))
        heap_add_gap(mcheck->heap, "The contents of some blocks are not in the core.");
}

/* gdb cannot read past a guard that madvise installed, and writes zeros to the end of the mapping.  A guard
 * that mprotect raised is a mapping of its own, and harms no other.  A guarded block's last page is never all
 * zeros, unless the block fills it; and then we cannot tell. */
static bool was_zeroed_by_gdb(const struct mcheck *mcheck, const struct span_view *span)
{
    if (!mcheck->target->from_gdb || span->record.kind != SPAN_GUARDED || span->record.flags & SPAN_PROTECTED)
        return false;
    const struct segment *guard = target_segment_at(mcheck->target, (uintptr_t)span->record.start);
    if (!guard || !(guard->permissions & PERMIT_WRITE))
        return false;
    struct block_record block = span_block(span, 0, span->words[0]);
    uint64_t last = block.address + MAX(block.size, 1) - 1;
    const void *page = target_bytes(mcheck->target, align_down(last, SMALLEST_PAGE), SMALLEST_PAGE);
    return page && is_all_zeros(page, SMALLEST_PAGE);
}

static void book_granules(struct mcheck *mcheck, const struct heap_view *heap, uint32_t first, uint32_t end,
                          struct heap_accounts *accounts)
{
    for (uint32_t granule = first; granule < end; granule++) {
        uint64_t start = (uintptr_t)heap->record.data + (uint64_t)granule * GRANULE;
        if (map_has(heap->used_map, granule))
            accounts->unknown += GRANULE;
        else if (map_has(heap->dirty_map, granule))
            heap_book_unused(mcheck->heap, accounts, start, start + GRANULE);
        else
            accounts->released += GRANULE;
    }
}

static void book_spans(struct mcheck *mcheck, const struct heap_view *heap, struct heap_accounts *accounts)
{
    uint32_t booked = 0;
    uint64_t address;
    for (uint32_t granule = 0; (address = heap_next_span(heap, &granule)) != 0;) {
        struct span_view span;
        enum reading reading = span_open(&mcheck->view, heap, address, &span);
        if (reading == READ_OK &&
            (uintptr_t)span.record.start != (uintptr_t)heap->record.data + (uint64_t)granule * GRANULE)
            reading = READ_INVALID;
        if (reading == READ_OK && span.record.slot_count > mcheck->slots_left)
            reading = READ_INVALID;
        if (reading != READ_OK) {
            mcheck_lose(mcheck, reading, address, heap->record.arena, "span");
            granule++;
            continue;
        }
        mcheck->slots_left -= span.record.slot_count;
        book_granules(mcheck, heap, booked, granule, accounts);
        book_span(mcheck, &span, accounts);
        if (was_zeroed_by_gdb(mcheck, &span))
            heap_add_gap(mcheck->heap, "gdb wrote zeros in place of the blocks that follow a guard page; "
                                       "take the core with heapward snapshot.");
        else if (mcheck->parts & HEAP_FINDINGS)
            verify_span(&mcheck->verifier, &span);
        granule += (uint32_t)(align_up(span.record.length, GRANULE) / GRANULE);
        booked = granule;
    }
    book_granules(mcheck, heap, booked, heap->record.committed, accounts);
}

/* Each returns the end of what it has booked. */

static uint64_t book_heap(struct mcheck *mcheck, uint64_t address)
{
    struct heap_view heap;
    if (heap_open(&mcheck->view, address, &heap) != READ_OK)
        return address;
    const struct heap *record = &heap.record;
    uint64_t data = (uintptr_t)record->data, metadata_end = address + record->metadata_committed;
    struct heap_region region = {data, data + (uint64_t)MAX(record->top, record->committed) * GRANULE,
                                 REGION_HEAP, .arena = record->arena};
    book_spans(mcheck, &heap, &region.accounts);
    region.accounts.overhead += mcheck->target->knows_residency
                                    ? target_resident_bytes(mcheck->target, address, metadata_end)
                                    : record->metadata_committed;
    g_array_append_val(mcheck->heap->regions, region);
    heap_add_owned(mcheck->heap, address, address + record->length);
    mcheck->arena_seen[record->arena] = true;
    mcheck->arena_corrupt[record->arena] |= record->corrupt != 0;
    return address + record->length;
}

static uint64_t book_mapped(struct mcheck *mcheck, const struct extent *extent)
{
    struct span_view span;
    if (span_open(&mcheck->view, NULL, extent->record, &span) != READ_OK)
        return extent->start;
    struct heap_region region = {extent->start, extent->start + span.record.length, REGION_MAPPED,
                                 .arena = NO_ARENA};
    book_span(mcheck, &span, &region.accounts);
    if (mcheck->parts & HEAP_FINDINGS)
        verify_span(&mcheck->verifier, &span);
    g_array_append_val(mcheck->heap->regions, region);
    return region.end;
}

void mcheck_book_extents(struct mcheck *mcheck)
{
    g_auto(Progress) progress = progress_start("Walking the heap", mcheck->extents->len);
    for (size_t i = 0; i < mcheck->target->segment_count; i++)
        mcheck->slots_left += mcheck->target->segments[i].present / sizeof(uint32_t);
    uint64_t booked = 0;
    for (guint i = 0; i < mcheck->extents->len; i++) {
        const struct extent *extent = &g_array_index(mcheck->extents, struct extent, i);
        /* A heap may have been found both by its header and from its arena. */
        if (extent->start >= booked)
            booked = extent->is_mapped ? book_mapped(mcheck, extent) : book_heap(mcheck, extent->record);
        else if (extent->record != extent[-1].record && !extent->is_mapped)
            heap_add_gap(mcheck->heap, "Heaps overlap, so some are left out.");
        progress_update(&progress, i + 1);
    }
}
