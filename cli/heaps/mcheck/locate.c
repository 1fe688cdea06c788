/* Finds the root record, and from it the heaps.  Without a root, each heap is found by its own header. */
#include <string.h>

#include "cli/heaps/mcheck/state.h"

typedef uint64_t visitor(struct mcheck *mcheck, uint64_t address);

/* Calls `visit` for each multiple of `step` in the range that holds `magic`.  It returns how far to skip. */
static void search(struct mcheck *mcheck, uint64_t start, uint64_t limit, uint64_t step, uint64_t magic,
                   visitor *visit)
{
    uint64_t end;
    for (; start < limit && target_next_data(mcheck->target, &start, &end, limit); start = end) {
        const uint8_t *bytes = target_bytes(mcheck->target, start, end - start);
        for (uint64_t offset = -start % step; bytes && offset + sizeof magic <= end - start; offset += step)
            if (memcmp(bytes + offset, &magic, sizeof magic) == 0)
                offset += align_down(visit(mcheck, start + offset), step);
    }
}

/* Every format opens its root and its heaps alike: the magic number, the version, and the record's own
 * address. */
static void note_other_version(struct mcheck *mcheck, uint64_t address, uint64_t magic)
{
    const struct root *record = mcheck_record(mcheck, address, offsetof(struct root, page_size));
    if (record && record->magic == magic && (uintptr_t)record->self == address &&
        !format_is_known(record->version)) {
        mcheck->has_other_version = true;
        mcheck->other_version = record->version;
    }
}

static uint64_t try_root(struct mcheck *mcheck, uint64_t address)
{
    if (!mcheck->root && root_open(&mcheck->view, address, &mcheck->root) != READ_OK)
        note_other_version(mcheck, address, ROOT_MAGIC);
    return 0;
}

static void add_extent(struct mcheck *mcheck, uint64_t start, uint64_t record, bool is_mapped)
{
    struct extent extent = {start, record, is_mapped};
    g_array_append_val(mcheck->extents, extent);
}

static uint64_t try_heap(struct mcheck *mcheck, uint64_t address)
{
    struct heap_view heap = {0};
    if (heap_open(&mcheck->view, address, &heap) != READ_OK) {
        note_other_version(mcheck, address, HEAP_MAGIC);
        return 0;
    }
    add_extent(mcheck, address, address, false);
    try_root(mcheck, (uintptr_t)heap.record.root);
    return heap.record.length - 1;
}

/* The root is a variable of the library, or of a program that was linked with it. */
static bool search_modules(struct mcheck *mcheck)
{
    const struct target *target = mcheck->target;
    bool has_library = false;
    for (size_t i = 0; i < target->segment_count && !mcheck->root; i++) {
        const struct segment *segment = &target->segments[i];
        const struct target_module *module = target_module_at(target, segment->start);
        if (!module || !(segment->permissions & PERMIT_WRITE))
            continue;
        has_library |= strstr(module->path, "/libmcheck.so") != NULL;
        search(mcheck, segment->start, MIN(segment->end, module->end), CACHE_LINE, ROOT_MAGIC, try_root);
    }
    return has_library;
}

static void search_heaps(struct mcheck *mcheck)
{
    for (size_t i = 0; i < mcheck->target->segment_count; i++) {
        const struct segment *segment = &mcheck->target->segments[i];
        if (segment->permissions & PERMIT_WRITE && !segment->file)
            search(mcheck, segment->start, segment->end, SMALLEST_PAGE, HEAP_MAGIC, try_heap);
    }
}

void mcheck_lose(struct mcheck *mcheck, enum reading reading, uint64_t address, uint16_t arena,
                 const char *structure)
{
    /* In a whole core, a record that is in no mapping is one that never was. */
    if (reading == READ_MISSING && mcheck->target->complete && !target_segment_at(mcheck->target, address))
        reading = READ_INVALID;
    verify_reading(&mcheck->verifier, reading, address, arena, structure);
    if (reading == READ_MISSING)
        heap_add_gap(mcheck->heap, "Some of the allocator's records are not in the core.");
    else
        heap_add_gap(mcheck->heap,
                     "Some of the allocator's records are damaged, so their blocks are left out.");
}

/* Returns false if the list is broken. */
static bool follow_heaps(struct mcheck *mcheck, uint64_t address, uint16_t arena, GHashTable *seen)
{
    while (address != 0) {
        struct heap_view heap;
        enum reading reading = g_hash_table_add(seen, GSIZE_TO_POINTER(address))
                                   ? heap_open(&mcheck->view, address, &heap)
                                   : READ_INVALID;
        if (reading != READ_OK) {
            mcheck_lose(mcheck, reading, address, arena, "heap");
            return false;
        }
        add_extent(mcheck, address, address, false);
        address = (uintptr_t)heap.record.next;
    }
    return true;
}

static bool follow_arenas(struct mcheck *mcheck)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool whole = true;
    for (unsigned id = 0; id <= MAX_ARENAS; id++) {
        uint64_t address = (uintptr_t)mcheck->root->arenas[id];
        if (address == 0)
            continue;
        const struct arena_record *arena = mcheck_record(mcheck, address, sizeof *arena);
        if (!arena || arena->id != id) {
            mcheck_lose(mcheck, arena ? READ_INVALID : READ_MISSING, address, (uint16_t)id, "arena");
            whole = false;
            continue;
        }
        for (size_t kind = 0; kind < HEAP_KINDS; kind++)
            whole &= follow_heaps(mcheck, (uintptr_t)arena->heaps[kind], (uint16_t)id, seen);
    }
    return whole;
}

/* While a mapping is being moved or given back, only the `next` link of its record can be trusted. */
static bool is_in_flux(const struct span *record, enum reading reading)
{
    return record->magic == SPAN_MAGIC && (word_state(record->words[0]) == SLOT_BUSY ||
                                           (reading != READ_OK && record->flags & SPAN_PROTECTED));
}

static void follow_mapped(struct mcheck *mcheck)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const struct span *record;
    for (uint64_t address = (uintptr_t)mcheck->root->mapped; address != 0;
         address = (uintptr_t)record->next) {
        struct span_view span;
        record = mcheck_record(mcheck, address, sizeof *record + sizeof record->words[0]);
        bool is_new = g_hash_table_add(seen, GSIZE_TO_POINTER(address));
        enum reading reading = !record   ? READ_MISSING
                               : !is_new ? READ_INVALID
                                         : span_open(&mcheck->view, NULL, address, &span);
        if (record && is_new && is_in_flux(record, reading))
            continue;
        if (reading != READ_OK) {
            mcheck_lose(mcheck, reading, address, NO_ARENA, "list of mapped blocks");
            return;
        }
        add_extent(mcheck, (uintptr_t)record->start, address, true);
    }
}

void mcheck_locate(struct mcheck *mcheck)
{
    const struct target *target = mcheck->target;
    bool has_library = search_modules(mcheck);
    bool searched = !mcheck->root && (has_library || !target->complete || !target->names_files);
    if (searched)
        search_heaps(mcheck);
    if (mcheck->root) {
        if (!follow_arenas(mcheck) && !searched)
            search_heaps(mcheck);
        follow_mapped(mcheck);
    }
    g_array_sort(mcheck->extents, compare_starts);
}
