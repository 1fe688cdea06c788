/* Works out which memory tcmalloc keeps for itself, so that it counts neither as roots nor as blocks. */
#include "cli/heaps/slabs/ledger.h"
#include "cli/heaps/tcmalloc/state.h"

enum { STAND_IN_REACH = 256 };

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

/* Without the module's file, the type's name is not there to compare; but no program makes objects of a class
 * of the library's. */
static bool is_table_of_stand_in(const struct tcmalloc *tcmalloc, uint64_t table)
{
    static const char wanted[] = "15MallocExtension";
    const struct target *target = tcmalloc->target;
    uint64_t type = word_at(target, table - sizeof(uint64_t));
    const char *name = target_string(target, word_at(target, type + sizeof(uint64_t)), sizeof wanted);
    if (name)
        return g_str_equal(name, wanted);
    return !tcmalloc->module->file && !tcmalloc->module->is_executable;
}

/* Before 2.16, tcmalloc starts with a stand-in for its MallocExtension, and drops the pointer to it.  That
 * is its own memory, and no leak of the program's.  It is among the first blocks of its span. */
void tcmalloc_hide_stand_in(struct tcmalloc *tcmalloc)
{
    for (guint i = 0; i < tcmalloc->slabs.table->len; i++) {
        const struct slab *span = slabs_get(&tcmalloc->slabs, i);
        if (span->use != SLAB_SMALL || span->slot_size != sizeof(uint64_t))
            continue;
        const uint64_t *words = record_at(tcmalloc->target, span->start, span->end - span->start);
        uint8_t *places = slab_places(&tcmalloc->slabs, span);
        for (uint32_t slot = 0; slot < MIN(span->slot_count, STAND_IN_REACH); slot++) {
            if (places[slot] == PLACE_LIVE && words[slot] >= tcmalloc->module->start &&
                words[slot] < tcmalloc->module->end && is_table_of_stand_in(tcmalloc, words[slot])) {
                places[slot] = PLACE_INTERNAL;
                return;
            }
        }
    }
}

/* The end of the row of the profiler's blocks that starts at `address`, which is `address` if none does. */
static uint64_t skip_profiler_blocks(const struct target *target, uint64_t address, uint64_t limit)
{
    const struct profiler_header *header;
    while (address < limit && (header = RECORD_AT(target, struct profiler_header, address)) &&
           ((header->magic ^ address) == PROFILER_MAGIC || ~(header->magic ^ address) == PROFILER_MAGIC) &&
           header->size >= sizeof *header && header->size <= limit - address)
        address += header->size;
    return address;
}

static void own_profiler_blocks_in(const struct tcmalloc *tcmalloc, const struct segment *segment)
{
    for (uint64_t at = segment->start, end; target_next_data(tcmalloc->target, &at, &end, segment->end);) {
        while (at < end) {
            const struct slab *span = RANGE_AT(tcmalloc->slabs.table, struct slab, at);
            uint64_t next = span ? span->end : skip_profiler_blocks(tcmalloc->target, at, segment->end);
            if (!span)
                heap_add_owned(tcmalloc->heap, at, next);
            at = MAX(next, MIN(at + (SMALLEST_PAGE - at % SMALLEST_PAGE), end));
        }
    }
}

/* The heap profiler has the address of every live block, in mappings that nothing lists. */
void tcmalloc_own_profiler_tables(const struct tcmalloc *tcmalloc)
{
    const struct target *target = tcmalloc->target;
    for (size_t i = 0; i < target->segment_count; i++)
        if (!target->segments[i].file && target->segments[i].permissions & PERMIT_WRITE)
            own_profiler_blocks_in(tcmalloc, &target->segments[i]);
}
