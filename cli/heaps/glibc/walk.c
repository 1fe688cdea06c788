/* Walks every run, chunk by chunk.  A chunk is booked once the header after it has been found sound, since
 * that header says whether it is free, and its being there is the best evidence for the chunk's own size. */
#include <inttypes.h>

#include "cli/base/progress.h"
#include "cli/heaps/glibc/chunks.h"

enum {
    EXACT_CLASSES = CHUNK_LARGE / CHUNK_ALIGNMENT + 1, /* then one for each power of two */
    CLASSES = EXACT_CLASSES + 64,
    PREFETCH_DISTANCE = 2048,
    WINDOW_SIZE = 16 << 20, /* how often the progress meter hears from us */
    /* Blocks are said to pin free memory if there is this much of it for each. */
    PINNED_PER_BLOCK = 64 << 10,
};

struct chunk {
    uint64_t address;
    uint64_t field; /* the size, with its flags */
};

struct walk {
    struct glibc *glibc;
    bool adopts_tcaches, adopted;
    struct heap_accounts classes[CLASSES];
    struct progress progress;
    uint64_t done;

    const struct run *run;
    struct heap_region region;
    struct heap_pinning pinning; /* the best candidates so far: those after a point where it was worth it */
    uint64_t live_at_last_hole, last_live;

    const uint8_t *window; /* the memory at `window_start`, so that most reads need no look-up */
    uint64_t window_start, window_size;
};

static bool move_window(struct walk *walk, uint64_t address)
{
    uint64_t size;
    walk->window = target_piece(walk->glibc->target, address, &size);
    walk->window_start = address;
    walk->window_size = excess_over(MIN(size, WINDOW_SIZE), sizeof(struct chunk_header) - 1);
    progress_update(&walk->progress, walk->done + address - walk->run->start);
    return walk->window_size > 0;
}

HOT_INLINE const struct chunk_header *header_at(struct walk *walk, uint64_t address)
{
    if (unlikely(address - walk->window_start >= walk->window_size) && !move_window(walk, address))
        return NULL;
    const uint8_t *bytes = walk->window + (address - walk->window_start);
    __builtin_prefetch((const void *)((uintptr_t)bytes + PREFETCH_DISTANCE));
    return (const struct chunk_header *)(const void *)bytes;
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

/* Counts the live blocks since the last hole among the pinning ones, or starts afresh if they are too many.
 */
static void update_pinning(struct walk *walk)
{
    uint64_t live = walk->region.accounts.live_blocks;
    walk->pinning.blocks += live - walk->live_at_last_hole;
    walk->live_at_last_hole = live;
    if (walk->pinning.blocks > walk->pinning.bytes / PINNED_PER_BLOCK)
        walk->pinning = (struct heap_pinning){0};
}

static void book_free(struct walk *walk, uint64_t chunk, uint64_t size)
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
    enum mark mark = marks_get(&glibc->marks, chunk);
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

/* What a broken list no longer leads to still has the key. */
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
    enum mark mark = marks_get(&glibc->marks, chunk);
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

/* For a chunk whose neighbour cannot be asked. */
static bool book_by_links(struct walk *walk, uint64_t chunk, uint64_t size)
{
    bool is_free = glibc_is_linked(walk->glibc, chunk);
    if (is_free)
        book_free(walk, chunk, size);
    else
        book_used(walk, chunk, size);
    return !is_free && marks_get(&walk->glibc->marks, chunk) == MARK_NONE;
}

/* Where the chunks stop if no footing is found. */
static uint64_t last_resort(const struct run *run)
{
    return run->top ? run->top : run->end;
}

/* The header at `victim` is wrong.  `before` is the block that ends there, already booked; its state is
 * BLOCK_NONE if there is none.  Returns where sound chunks start again. */
static uint64_t pass_damage(struct walk *walk, struct block_record before, uint64_t victim, uint64_t footing)
{
    const struct run *run = walk->run;
    const struct chunk_header header = *header_at(walk, victim);
    bool is_top = victim == run->top;
    struct suspicion suspicion = {
        .record = {.kind = FINDING_OVERFLOW,
                   .flags = FINDING_RUNS_ON,
                   .address = victim + offsetof(struct chunk_header, size),
                   .length = sizeof header.size,
                   .block = before},
        .arena = run->arena,
        .breaks_walk = true,
        .hides = {victim, is_top ? victim + 1 : footing},
    };
    if (!is_top && footing - victim >= CHUNK_MINIMUM && footing < run->end) {
        const struct chunk_header *after = header_at(walk, footing);
        bool was_free = after && !(after->size & PREVIOUS_IN_USE);
        if (was_free)
            book_free(walk, victim, footing - victim);
        else
            book_used(walk, victim, footing - victim);
        suspicion.record.neighbour =
            glibc_block_record(run->arena, victim, footing - victim,
                               !was_free && marks_get(&walk->glibc->marks, victim) == MARK_NONE);
    } else if (!is_top) {
        walk->region.accounts.unknown += footing - victim;
    }

    /* A write from below would have passed through a free chunk's record of its own size. */
    bool is_from_above = before.state == BLOCK_NONE ||
                         (before.state == BLOCK_FREE && header.previous_size == before.size + CHUNK_OVERHEAD);
    if (is_from_above) {
        suspicion.record.kind =
            suspicion.record.neighbour.state == BLOCK_NONE ? FINDING_CORRUPT_METADATA : FINDING_UNDERFLOW;
        suspicion.record.block = suspicion.record.neighbour;
        suspicion.record.neighbour = before;
        g_strlcpy(suspicion.record.function, "chunk header", sizeof suspicion.record.function);
    } else if (before.state == BLOCK_FREE) {
        suspicion.record.kind = FINDING_USE_AFTER_FREE;
    }
    glibc_suspect(walk->glibc, suspicion,
                  "The size field of %s was overwritten, and now holds 0x%" PRIx64 ".",
                  is_top          ? "the arena's top chunk"
                  : is_from_above ? "this chunk"
                                  : "the next chunk",
                  header.size);
    return is_top ? run->end : footing;
}

static uint64_t footing_after(const struct walk *walk, uint64_t chunk)
{
    uint64_t stop = last_resort(walk->run);
    return chunk >= stop ? chunk : glibc_find_footing(walk->glibc, walk->run, chunk + CHUNK_MINIMUM, stop);
}

/* A chunk is in a bin, but the copy of its size at its end is wrong. */
static void suspect_footer(struct walk *walk, uint64_t chunk, uint64_t size, uint64_t footer)
{
    struct suspicion suspicion = {
        .record = {.kind = FINDING_USE_AFTER_FREE,
                   .address = chunk + size,
                   .length = sizeof footer,
                   .block = glibc_block_record(walk->run->arena, chunk, size, false)},
        .arena = walk->run->arena,
    };
    glibc_suspect(
        walk->glibc, suspicion,
        "The block is free, in a bin, and the copy of its size at its end was overwritten with 0x%" PRIx64
        ".",
        footer);
}

/* `chunk` looked sound, but the header after it is not, or contradicts it.  `before` is the block below
 * `chunk`.  Returns where to go on. */
static uint64_t diagnose(struct walk *walk, struct block_record before, struct chunk chunk,
                         struct chunk_header next)
{
    const struct run *run = walk->run;
    uint64_t size = chunk_size(chunk.field), next_address = chunk.address + size;
    bool next_is_sound = glibc_chunk_role(run, next_address, next.size) != ROLE_INVALID;
    if (next_is_sound && !(next.size & PREVIOUS_IN_USE) && glibc_is_linked(walk->glibc, chunk.address)) {
        suspect_footer(walk, chunk.address, size, next.previous_size);
        book_free(walk, chunk.address, size);
        return next_address;
    }
    /* In use, but without its arena's flag. */
    if (next_is_sound && (next.size & PREVIOUS_IN_USE))
        return pass_damage(walk, before, chunk.address, next_address);
    /* If sound chunks start inside this one, it is its own size that has grown. */
    uint64_t inner = glibc_find_footing(walk->glibc, run, chunk.address + CHUNK_MINIMUM, next_address);
    if (inner < next_address && next_address != run->top)
        return pass_damage(walk, before, chunk.address, inner);

    bool is_live = book_by_links(walk, chunk.address, size);
    return pass_damage(walk, glibc_block_record(run->arena, chunk.address, size, is_live), next_address,
                       footing_after(walk, next_address));
}

static uint64_t pass_unavailable(struct walk *walk, uint64_t address)
{
    uint64_t footing = address == walk->run->top ? walk->run->end : footing_after(walk, address);
    walk->region.accounts.unknown += footing - address;
    heap_add_gap(walk->glibc->heap, "Part of the heap is not in the core.");
    return footing;
}

/* Books sound chunks from `chunk` on.  Returns the address of the first that needs more thought. */
static uint64_t walk_chunks(struct walk *walk, struct chunk chunk)
{
    const struct run *run = walk->run;
    const uint64_t limit = run_limit(run), forbidden = run_forbidden_bits(run);
    struct chunk previous = {0};
    for (;;) {
        uint64_t size = chunk_size(chunk.field), next_address = chunk.address + size;
        const struct chunk_header *next = header_at(walk, next_address);
        if (unlikely(!next)) {
            book_by_links(walk, chunk.address, size);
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
            return diagnose(walk, before, chunk, *next);
        }
        if (likely(field & PREVIOUS_IN_USE)) {
            book_used(walk, chunk.address, size);
        } else {
            check_free(walk, chunk.address, size);
            book_free(walk, chunk.address, size);
        }
        if (unlikely(!is_ordinary))
            return next_address;
        previous = chunk;
        chunk = (struct chunk){next_address, field};
    }
}

/* Whatever is in no other account is overhead: headers, fences, tcaches and the arena's record. */
static void close_region(struct walk *walk, uint64_t end)
{
    struct heap_model *heap = walk->glibc->heap;
    struct heap_accounts *accounts = &walk->region.accounts;
    walk->region.end = end;
    accounts->overhead = excess_over(end - walk->region.start, heap_held(accounts) + accounts->released);
    if (end == walk->run->end)
        accounts->released += walk->run->released;
    g_array_append_val(heap->regions, walk->region);

    update_pinning(walk);
    if (walk->pinning.blocks > 0) {
        heap->pinning.blocks += walk->pinning.blocks;
        heap->pinning.bytes += walk->pinning.bytes;
        heap->pinning.example = walk->last_live + CHUNK_HEADER;
    }
}

static void open_region(struct walk *walk, uint64_t start)
{
    const struct arena *arena = walk->run->arena;
    walk->region = (struct heap_region){start, .kind = arena ? REGION_HEAP : REGION_MAPPED,
                                        .arena = arena ? arena->id : NO_ARENA};
    walk->pinning = (struct heap_pinning){0};
    walk->live_at_last_hole = 0;
}

/* In the middle of the main heap, a fence means that the program moved the break itself.  What lies between
 * it and the next chunk is the program's. */
static uint64_t pass_fence(struct walk *walk, uint64_t fence)
{
    const struct run *run = walk->run;
    uint64_t end = align_up(fence, SMALLEST_PAGE);
    if (!run->arena->is_main || end >= last_resort(run))
        return run->end;
    uint64_t footing = glibc_find_footing(walk->glibc, run, end, last_resort(run));
    close_region(walk, end);
    open_region(walk, footing);
    return footing;
}

static void walk_heap(struct walk *walk)
{
    const struct run *run = walk->run;
    for (uint64_t at = run->first; at < run->end;) {
        const struct chunk_header *header = header_at(walk, at);
        if (!header) {
            at = pass_unavailable(walk, at);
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
            at = pass_fence(walk, at);
            break;
        case ROLE_INVALID:
            at = pass_damage(walk, (struct block_record){0}, at, footing_after(walk, at));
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
        open_region(&walk, walk.run->start);
        if (walk.run->arena)
            walk_heap(&walk);
        else
            book_mapped(&walk);
        close_region(&walk, walk.run->end);
        walk.done += walk.run->end - walk.run->start;
    }
    progress_finish(&walk.progress);
    list_classes(&walk);
    return !walk.adopted;
}
