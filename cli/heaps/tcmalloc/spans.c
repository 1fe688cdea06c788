/* Turns the spans in tcmalloc's page map into slabs, and works out which memory holds their records. */
#include "cli/heaps/slabs/ledger.h"
#include "cli/heaps/tcmalloc/state.h"

static void lose_span(struct tcmalloc *tcmalloc, uint64_t record, const char *problem)
{
    bool is_there = RECORD_AT(tcmalloc->target, struct span_record, record);
    if (!is_there && !tcmalloc->target->complete) {
        note_missing_records(tcmalloc->heap);
    } else if (is_there && activity_excuse(&tcmalloc->activity)) {
        note_half_done(tcmalloc->heap);
    } else {
        report_bad_record(tcmalloc->heap, record, 0, "span", problem);
        heap_add_gap(tcmalloc->heap, "The blocks of a damaged span are left out.");
    }
}

static void describe_use(struct tcmalloc *tcmalloc, const struct span_record *record, struct slab *slab)
{
    const struct size_classes *classes = &tcmalloc->classes;
    unsigned location = record->flags & SPAN_LOCATION_MASK;
    uint64_t size = slab->end - slab->start;
    slab->use = SLAB_UNREADABLE;
    if (location == SPAN_FREE || location == SPAN_RETURNED) {
        slab->use = location == SPAN_FREE ? SLAB_IDLE : SLAB_RELEASED;
    } else if (location == SPAN_IN_USE && record->size_class == 0) {
        slab->use = SLAB_LARGE;
        slab->slot_size = size;
        slab->slot_count = 1;
    } else if (location != SPAN_IN_USE || record->size_class >= classes->count ||
               record->page_count != classes->pages[record->size_class]) {
        lose_span(tcmalloc, slab->record, "Its length is not that of a span of its class.");
    } else if (!record_at(tcmalloc->target, slab->start, size)) {
        heap_add_gap(tcmalloc->heap, "Some spans are not in the core, so their blocks are left out.");
    } else {
        slab->use = SLAB_SMALL;
        slab->slot_size = classes->sizes[record->size_class];
        slab->slot_count = (uint32_t)(size / slab->slot_size);
    }
}

struct span_walk {
    struct tcmalloc *tcmalloc;
    bool lost; /* since the last good span; the stale entries of one bad span are reported once */
};

/* Entries inside a span may be stale, but the walk jumps over those: spans cover every page of the heap. */
static uint64_t read_span(void *context, uint64_t address, const uint64_t *entry)
{
    struct span_walk *walk = context;
    struct tcmalloc *tcmalloc = walk->tcmalloc;
    unsigned shift = tcmalloc->page_map.page_shift;
    const struct span_record *record = RECORD_AT(tcmalloc->target, struct span_record, *entry);
    if (!record || record->first_page != address >> shift || record->page_count == 0 ||
        record->page_count > (ADDRESS_LIMIT - address) >> shift) {
        if (!walk->lost)
            lose_span(tcmalloc, *entry, "It does not describe the pages that the page map lists it for.");
        walk->lost = true;
        return 0;
    }
    walk->lost = false;
    struct slab slab = {address, address + (record->page_count << shift), *entry, address,
                        .size_class = record->size_class};
    describe_use(tcmalloc, record, &slab);
    slabs_add(&tcmalloc->slabs, &slab);
    return slab.end;
}

void tcmalloc_read_spans(struct tcmalloc *tcmalloc)
{
    enum page_map_state state = page_map_walk(tcmalloc->target, &tcmalloc->page_map, read_span,
                                              &(struct span_walk){.tcmalloc = tcmalloc}, tcmalloc->leaves);
    report_page_map(tcmalloc->heap, &tcmalloc->page_map, state, "page map");
    slabs_make_places(&tcmalloc->slabs);
}

/* The stretch of one mapping around `address` that is in no span, or an empty range. */
static struct range room_around(const struct tcmalloc *tcmalloc, uint64_t address)
{
    const struct segment *segment = target_segment_at(tcmalloc->target, address);
    const GArray *table = tcmalloc->slabs.table;
    if (!segment)
        return (struct range){0};
    struct range room = {segment->start, segment->end};
    guint next = (guint)range_search(table, sizeof(struct slab), address);
    if (next > 0)
        room.start = MAX(room.start, slabs_get(&tcmalloc->slabs, next - 1)->end);
    if (next < table->len)
        room.end = MIN(room.end, slabs_get(&tcmalloc->slabs, next)->start);
    return address < room.end ? room : (struct range){0};
}

/* Nothing lists the chunks of metadata, and their neighbours may be the program's.  But a chunk fits into the
 * room around each record, so wherever it starts, it covers what this adds. */
static void add_chunk_around(const struct tcmalloc *tcmalloc, GArray *ranges, uint64_t record, uint64_t size)
{
    struct range *last = ranges->len > 0 ? &g_array_index(ranges, struct range, ranges->len - 1) : NULL;
    if (last && record >= last->start && record + size <= last->end)
        return;
    struct range room = room_around(tcmalloc, record);
    if (room.end == 0)
        return;
    uint64_t reach = MIN(METADATA_CHUNK, room.end - room.start);
    struct range sure = {MIN(record, room.end - reach),
                         MIN(MAX(record + size, room.start + reach), room.end)};
    g_array_append_val(ranges, sure);
}

static void book_range(const struct tcmalloc *tcmalloc, struct range range)
{
    const struct target *target = tcmalloc->target;
    struct heap_region region = {range.start, range.end, REGION_HEAP, .arena = 0};
    region.accounts.overhead = target_resident_bytes(target, range.start, range.end);
    region.accounts.released = range.end - range.start - region.accounts.overhead;
    ledger_add_region(tcmalloc->heap, &region);
}

/* Records that are no longer in use keep pointers to blocks, so none of this memory may be a root. */
void tcmalloc_book_metadata(const struct tcmalloc *tcmalloc)
{
    const struct page_map *map = &tcmalloc->page_map;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
    for (guint i = 0; i < tcmalloc->leaves->len; i++)
        add_chunk_around(tcmalloc, ranges, g_array_index(tcmalloc->leaves, uint64_t, i),
                         page_map_leaf_size(map));
    for (guint i = 0; i < tcmalloc->caches->len; i++)
        add_chunk_around(tcmalloc, ranges, g_array_index(tcmalloc->caches, uint64_t, i),
                         thread_cache_size(tcmalloc));
    for (guint i = 0; i < tcmalloc->slabs.table->len; i++)
        add_chunk_around(tcmalloc, ranges, slabs_get(&tcmalloc->slabs, i)->record,
                         sizeof(struct span_record));
    g_array_sort(ranges, compare_starts);

    /* What lies between two records of one piece is more of them. */
    struct range joined = {0};
    for (guint i = 0; i < ranges->len; i++) {
        struct range range = g_array_index(ranges, struct range, i);
        if (i > 0 && range.start < joined.end + METADATA_PIECE &&
            range.start < room_around(tcmalloc, joined.start).end) {
            joined.end = MAX(joined.end, range.end);
            continue;
        }
        if (i > 0)
            book_range(tcmalloc, joined);
        joined = range;
    }
    if (ranges->len > 0)
        book_range(tcmalloc, joined);

    heap_add_owned(tcmalloc->heap, map->root, map->root + page_map_root_size(map));
}
