/* Walks every run, chunk by chunk.  A chunk is booked once the header after it has been found sound, since
 * that header says whether it is free, and its being there is the best evidence for the chunk's own size. */
#include "cli/heaps/glibc/walk.h"

bool walk_move_window(struct walk *walk, uint64_t address)
{
    uint64_t size;
    walk->window = target_piece(walk->glibc->target, address, &size);
    walk->window_start = address;
    walk->window_size = excess_over(MIN(size, WINDOW_SIZE), sizeof(struct chunk_header) - 1);
    progress_update(&walk->progress, walk->done + address - walk->run->start);
    return walk->window_size > 0;
}

HOT_INLINE struct heap_accounts *class_of(struct walk *walk, uint64_t size)
{
    return &walk->classes[likely(size <= CHUNK_LARGE) ? size / CHUNK_ALIGNMENT
                                                      : EXACT_CLASSES + floor_log2(size - 1)];
}

HOT_INLINE void list_block(struct walk *walk, uint64_t chunk, uint64_t size, enum block_place place)
{
    if (walk->glibc->parts & HEAP_BLOCKS)
        heap_add_block(walk->glibc->heap, &(struct heap_block){chunk + CHUNK_HEADER, size - CHUNK_OVERHEAD,
                                                               .place = (uint8_t)place});
}

HOT_INLINE void book_live(struct walk *walk, uint64_t chunk, uint64_t size)
{
    struct heap_accounts *class = class_of(walk, size);
    class->live_blocks++;
    class->live += size - CHUNK_OVERHEAD;
    class->overhead += CHUNK_OVERHEAD;
    walk->region.accounts.live_blocks++;
    walk->region.accounts.live += size - CHUNK_OVERHEAD;
    walk->last_live = chunk;
    list_block(walk, chunk, size, PLACE_LIVE);
}

static void book_cached(struct walk *walk, uint64_t chunk, uint64_t size, enum block_place place)
{
    struct heap_accounts *class = class_of(walk, size);
    class->cached_blocks++;
    class->cached += size;
    walk->region.accounts.cached_blocks++;
    walk->region.accounts.cached += size;
    list_block(walk, chunk, size, place);
}

/* Adds the live blocks since the last free chunk to those that keep the heap from shrinking.  If they are too
 * many for the free memory below them, the count starts again. */
static void update_pinning(struct walk *walk)
{
    uint64_t live = walk->region.accounts.live_blocks;
    walk->pinning.blocks += live - walk->live_at_last_hole;
    walk->live_at_last_hole = live;
    if (walk->pinning.blocks > walk->pinning.bytes / PINNED_PER_BLOCK)
        walk->pinning = (struct heap_pinning){0};
}

void walk_book_free(struct walk *walk, uint64_t chunk, uint64_t size)
{
    uint64_t held = heap_book_unused(walk->glibc->heap, &walk->region.accounts, chunk, chunk + size);
    class_of(walk, size)->free += held;
    walk->region.accounts.scattered += held;
    update_pinning(walk);
    walk->pinning.bytes += held;
    list_block(walk, chunk, size, PLACE_FREE);
}

static void check_free(struct walk *walk, uint64_t chunk, uint64_t size)
{
    struct glibc *glibc = walk->glibc;
    enum chunk_mark mark = marks_get(&glibc->marks, chunk);
    if (mark == MARK_NONE) {
        if (glibc->parts & HEAP_FINDINGS)
            glibc_check_links(glibc, walk->run, chunk, size);
        return;
    }
    struct suspicion suspicion = {
        .record = {.kind = FINDING_DOUBLE_FREE,
                   .address = chunk + CHUNK_HEADER,
                   .block = glibc_block_record(walk->run->arena, chunk, size, false)},
        .arena = walk->run->arena,
    };
    glibc_suspect(glibc, suspicion, "The block is in a bin, and also in use as %s.",
                  mark == MARK_IN_FASTBIN ? "part of a fastbin" : "part of a tcache");
}

/* An entry that a broken tcache list no longer reaches can still be told by its key. */
static bool has_tcache_key(const struct glibc *glibc, uint64_t chunk)
{
    const struct cache_entry *entry = GLIBC_VIEW(glibc, struct cache_entry, chunk + CHUNK_HEADER);
    if (!entry || glibc->traits.key_kind == KEY_NONE)
        return false;
    return glibc->traits.key_kind == KEY_RANDOM
               ? entry->key == glibc->traits.key
               : g_hash_table_contains(glibc->tcaches, GSIZE_TO_POINTER(entry->key));
}

/* A chunk that its neighbour takes to be in use. */
HOT_INLINE void book_used(struct walk *walk, uint64_t chunk, uint64_t size)
{
    struct glibc *glibc = walk->glibc;
    enum chunk_mark mark = marks_get(&glibc->marks, chunk);
    if (unlikely(glibc->lost_entries) && mark == MARK_NONE && has_tcache_key(glibc, chunk))
        mark = MARK_IN_TCACHE;
    if (likely(mark == MARK_NONE)) {
        if (unlikely(size > TCACHE_SMALL_BINS * sizeof(uint64_t)) && walk->adopts_tcaches)
            walk->adopted |= glibc_adopt_tcache(glibc, chunk, size,
                                                glibc->traits.tcache && glibc->traits.tcache->counts_room);
        book_live(walk, chunk, size);
    } else if (mark != MARK_IS_TCACHE) {
        book_cached(walk, chunk, size, mark == MARK_IN_TCACHE ? PLACE_TCACHE : PLACE_FASTBIN);
    }
}

void walk_book_used(struct walk *walk, uint64_t chunk, uint64_t size)
{
    book_used(walk, chunk, size);
}

bool walk_book_by_links(struct walk *walk, uint64_t chunk, uint64_t size)
{
    bool is_free = glibc_is_linked(walk->glibc, chunk);
    if (is_free)
        walk_book_free(walk, chunk, size);
    else
        book_used(walk, chunk, size);
    return !is_free && marks_get(&walk->glibc->marks, chunk) == MARK_NONE;
}

/* Books sound chunks from `chunk` on.  Returns the address of the first that is the top, a fence or damaged.
 */
static uint64_t walk_chunks(struct walk *walk, struct chunk chunk)
{
    const struct run *run = walk->run;
    const uint64_t limit = run_limit(run), forbidden = run_forbidden_bits(run);
    struct chunk previous = {0};
    for (;;) {
        uint64_t size = chunk_size(chunk.field), next_address = chunk.address + size;
        const struct chunk_header *next = header_at(walk, next_address);
        if (unlikely(!next)) {
            walk_book_by_links(walk, chunk.address, size);
            return next_address;
        }
        uint64_t field = next->size;
        bool is_ordinary =
            !(field & forbidden) && field >= CHUNK_MINIMUM && chunk_size(field) <= limit - next_address;
        if (unlikely(!headers_agree(run, chunk.field, next) ||
                     (!is_ordinary && glibc_chunk_role(run, next_address, field) == ROLE_INVALID))) {
            struct block_record before = {0};
            if (previous.address != 0)
                before = glibc_block_record(run->arena, previous.address, chunk_size(previous.field),
                                            walk->last_live == previous.address);
            return recover_from_mismatch(walk, before, chunk, *next);
        }
        if (likely(field & PREVIOUS_IN_USE)) {
            book_used(walk, chunk.address, size);
        } else {
            check_free(walk, chunk.address, size);
            walk_book_free(walk, chunk.address, size);
        }
        if (unlikely(!is_ordinary))
            return next_address;
        previous = chunk;
        chunk = (struct chunk){next_address, field};
    }
}

/* Whatever is in no other account is overhead: headers, fences, tcaches and the arena's record. */
void walk_close_region(struct walk *walk, uint64_t end)
{
    struct heap_model *heap = walk->glibc->heap;
    struct heap_accounts *accounts = &walk->region.accounts;
    walk->region.end = end;
    accounts->overhead = excess_over(end - walk->region.start, heap_held(accounts) + accounts->released);
    if (end == walk->run->end)
        accounts->released += walk->run->released;
    if (end > walk->region.start) {
        g_array_append_val(heap->regions, walk->region);
        heap->withholds_contents |= heap->target->complete &&
                                    !target_bytes(heap->target, walk->region.start, end - walk->region.start);
    }

    update_pinning(walk);
    if (walk->pinning.blocks > 0) {
        heap->pinning.blocks += walk->pinning.blocks;
        heap->pinning.bytes += walk->pinning.bytes;
        heap->pinning.example = walk->last_live + CHUNK_HEADER;
    }
}

void walk_open_region(struct walk *walk, uint64_t start)
{
    const struct arena *arena = walk->run->arena;
    walk->region = (struct heap_region){start, .kind = arena ? REGION_HEAP : REGION_MAPPED,
                                        .arena = arena ? arena->id : NO_ARENA};
    walk->pinning = (struct heap_pinning){0};
    walk->live_at_last_hole = 0;
}

static void walk_heap(struct walk *walk)
{
    const struct run *run = walk->run;
    for (uint64_t at = run->first; at < run->end;) {
        const struct chunk_header *header = header_at(walk, at);
        if (!header) {
            at = recover_from_gap(walk, at);
            continue;
        }
        switch (glibc_chunk_role(run, at, header->size)) {
        case ROLE_CHUNK:
            at = walk_chunks(walk, (struct chunk){at, header->size});
            break;
        case ROLE_TOP:
            heap_book_unused(walk->glibc->heap, &walk->region.accounts, at, run->end);
            return;
        case ROLE_FENCE:
            at = recover_from_fence(walk, at);
            break;
        case ROLE_INVALID:
            at = recover_from_bad_header(walk, at);
            break;
        }
    }
}

static void book_mapped(struct walk *walk)
{
    const struct run *run = walk->run;
    const struct chunk_header *header = header_at(walk, run->first);
    if (!header)
        return;
    /* Unless there is room after the chunk, its block has no next header to borrow from. */
    uint64_t size = chunk_size(header->size);
    book_live(walk, run->first, run->first + size < run->end ? size : size - CHUNK_OVERHEAD);
    if (target_is_missing(walk->glibc->target, run->start, run->end))
        heap_add_gap(walk->glibc->heap, "Part of the heap is not in the core.");
}

static void list_classes(const struct walk *walk)
{
    for (unsigned i = 0; i < CLASSES; i++) {
        uint64_t size = i < EXACT_CLASSES ? i * CHUNK_ALIGNMENT : UINT64_C(2) << (i - EXACT_CLASSES);
        struct heap_class class = {size - CHUNK_OVERHEAD, walk->classes[i]};
        if (heap_held(&class.accounts) > 0)
            g_array_append_val(walk->glibc->heap->classes, class);
    }
}

bool glibc_walk(struct glibc *glibc, bool adopt_tcaches)
{
    uint64_t total = 0;
    for (guint i = 0; i < glibc->runs->len; i++)
        total += run_number(glibc, i)->end - run_number(glibc, i)->start;
    struct walk walk = {.glibc = glibc,
                        .adopts_tcaches = adopt_tcaches,
                        .progress = progress_start("Walking the heap", total)};
    for (guint i = 0; i < glibc->runs->len; i++) {
        walk.run = run_number(glibc, i);
        walk_open_region(&walk, walk.run->start);
        if (walk.run->arena)
            walk_heap(&walk);
        else
            book_mapped(&walk);
        walk_close_region(&walk, walk.run->end);
        walk.done += walk.run->end - walk.run->start;
    }
    progress_finish(&walk.progress);
    list_classes(&walk);
    return !walk.adopted;
}
