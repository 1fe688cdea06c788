/* Finds jemalloc's thread caches, and marks the blocks in them.  A cache is known by the address of its
 * bins.  Those of threads are in thread-local storage; a program can also make some of its own, and the
 * arenas list all of them if jemalloc keeps statistics. */
#include <inttypes.h>

#include "cli/heaps/jemalloc/state.h"

enum {
    MAX_CACHES = 1 << 20,
    DESCRIPTOR_SIZE = 2304,   /* of glibc's record of a thread, which has the values of its keys */
    DESCRIPTOR_REACH = 8192,  /* how far below the top of its stack that may start */
    THREAD_DATA_REACH = 4096, /* how far into a thread's data [tsd_t] its cache may start */
};

struct cache {
    uint64_t bins;
    const struct thread *thread; /* or NULL */
    bool is_abandoned;           /* its thread was left behind by a fork, at any moment */
};

struct caches {
    struct jemalloc *jemalloc;
    GArray *list;      /* of struct cache */
    GHashTable *known; /* their addresses */
    uint64_t entries_left;
};

/* The cached pointers of one class are at [top, bottom). */
struct bin {
    uint64_t top, bottom;
};

static uint64_t bin_address(const struct jemalloc *jemalloc, uint64_t bins, unsigned size_class)
{
    unsigned small = jemalloc->instance.class_count;
    uint64_t address = bins + size_class * sizeof(struct bin_5_2), between = FIELDS_AFTER_BINS_5_2 + small;
    _Static_assert(sizeof(struct bin_5_2) == sizeof(struct bin_5_3), "one step serves both");
    if (jemalloc->layout->bins_have_counts && size_class >= small)
        address += between + -between % sizeof(uint64_t);
    return address;
}

static struct bin read_bin(const struct jemalloc *jemalloc, uint64_t bins, unsigned size_class)
{
    uint64_t address = bin_address(jemalloc, bins, size_class);
    if (jemalloc->layout->bins_have_counts) {
        /* The count is -1 for a moment when malloc finds the bin empty. */
        const struct bin_5_2 *bin = RECORD_AT(jemalloc->target, struct bin_5_2, address);
        return bin ? (struct bin){bin->bottom - (uint64_t)MAX(bin->count, 0) * sizeof(uint64_t), bin->bottom}
                   : (struct bin){0};
    }
    const struct bin_5_3 *bin = RECORD_AT(jemalloc->target, struct bin_5_3, address);
    return bin ? (struct bin){bin->top, bin->top + (uint16_t)(bin->bottom - bin->top)} : (struct bin){0};
}

/* The stacks of the bins lie one after the other. */
static bool follows(struct bin bin, uint64_t last_bottom)
{
    return bin.bottom % sizeof(uint64_t) == 0 && bin.top % sizeof(uint64_t) == 0 && bin.top <= bin.bottom &&
           bin.top >= last_bottom && bin.bottom - last_bottom <= MAX_BIN_BYTES;
}

/* The arena of the cache whose bins are at `bins`, or NULL if no cache is there. */
static const struct base_mapping *cache_arena(const struct jemalloc *jemalloc, uint64_t bins)
{
    const struct target *target = jemalloc->target;
    unsigned small = jemalloc->instance.class_count;
    bool is_5_2 = jemalloc->layout->bins_have_counts;
    uint64_t slow_half = word_at(target, bins - sizeof(uint64_t));
    uint64_t arena = word_at(target, is_5_2 ? bins + small * sizeof(struct bin_5_2) + ARENA_AFTER_BINS_5_2
                                            : slow_half + ARENA_IN_SLOW_HALF);
    const struct base_mapping *base = arena != 0 ? base_at(jemalloc, arena) : NULL;
    if (!base || base->arena != arena)
        return NULL;
    if (is_5_2) {
        for (unsigned size_class = 1; size_class < small; size_class++) {
            uint64_t last_bottom = read_bin(jemalloc, bins, size_class - 1).bottom;
            if (last_bottom == 0 || !follows(read_bin(jemalloc, bins, size_class), last_bottom))
                return NULL;
        }
        return base;
    }
    for (size_t i = 0; i < SLOW_HALF_WORDS; i++)
        if (word_at(target, slow_half + i * sizeof(uint64_t)) == bins - sizeof(uint64_t))
            return base;
    return NULL;
}

static bool add_cache(struct caches *caches, struct cache cache)
{
    if (caches->list->len >= MAX_CACHES || !cache_arena(caches->jemalloc, cache.bins))
        return false;
    if (g_hash_table_add(caches->known, GSIZE_TO_POINTER(cache.bins)))
        g_array_append_val(caches->list, cache);
    return true;
}

/* Where, from the start of the bins, a word is that is never 0. */
static uint64_t first_pointer(const struct jemalloc *jemalloc)
{
    return jemalloc->layout->bins_have_counts ? offsetof(struct bin_5_2, bottom)
                                              : offsetof(struct bin_5_3, top);
}

static bool is_first_pointer(const struct target *target G_GNUC_UNUSED, uint64_t address,
                             uint64_t word G_GNUC_UNUSED, void *jemalloc)
{
    return cache_arena(jemalloc, address - first_pointer(jemalloc)) != NULL;
}

/* In a library that was opened late, a thread's data may be anywhere, but it is the value of a key. */
struct key {
    uint64_t place;  /* from the thread pointer to that value */
    uint64_t offset; /* from the data to the bins */
};

static bool find_key(const struct jemalloc *jemalloc, const struct thread *thread, struct key *key)
{
    for (key->place = 0; key->place < DESCRIPTOR_SIZE; key->place += sizeof(uint64_t)) {
        uint64_t data = word_at(jemalloc->target, thread->thread_pointer + key->place);
        const uint64_t *words = record_at(jemalloc->target, data, THREAD_DATA_REACH);
        for (size_t i = 0; words && i < THREAD_DATA_REACH / sizeof *words; i++) {
            key->offset = i * sizeof *words - first_pointer(jemalloc);
            if (words[i] != 0 && cache_arena(jemalloc, data + key->offset))
                return true;
        }
    }
    return false;
}

/* The child of a fork has the stacks of its parent's other threads, and their caches, which nothing lists.
 * At the top of such a stack is the thread's descriptor, which starts with its own address. */
static void find_abandoned(struct caches *caches, uint64_t below)
{
    const struct target *target = caches->jemalloc->target;
    for (size_t i = 1; i < target->segment_count; i++) {
        const struct segment *stack = &target->segments[i];
        uint64_t start = stack->end - DESCRIPTOR_REACH;
        bool follows_guard = stack[-1].end == stack->start && stack[-1].permissions == 0;
        const uint64_t *words = follows_guard ? record_at(target, start, DESCRIPTOR_REACH) : NULL;
        for (size_t n = 0; words && n < DESCRIPTOR_REACH / sizeof *words; n++)
            if (words[n] == start + n * sizeof *words)
                add_cache(caches, (struct cache){words[n] - below, .is_abandoned = true});
    }
}

static void find_in_threads(struct caches *caches)
{
    struct jemalloc *jemalloc = caches->jemalloc;
    const struct target *target = jemalloc->target;
    uint64_t offset = find_thread_local(target, is_first_pointer, jemalloc);
    struct key key = {0};
    bool has_key = false;
    for (size_t i = 0; offset == 0 && !has_key && i < MIN(target->thread_count, THREADS_SEARCHED); i++)
        has_key = find_key(jemalloc, &target->threads[i], &key);

    uint64_t below = offset + first_pointer(jemalloc);
    for (size_t i = 0; (offset != 0 || has_key) && i < target->thread_count; i++) {
        uint64_t pointer = target->threads[i].thread_pointer;
        uint64_t bins = has_key ? word_at(target, pointer + key.place) + key.offset : pointer - below;
        add_cache(caches, (struct cache){bins, .thread = &target->threads[i]});
    }
    if (offset != 0)
        find_abandoned(caches, below);
}

/* Where the ring's head is in the arena depends on the statistics before it, so every word is tried. */
static void find_in_arena(struct caches *caches, const struct base_mapping *base, GHashTable *seen)
{
    const struct target *target = caches->jemalloc->target;
    const uint64_t *words = record_at(target, base->arena, base->arena_end - base->arena);
    for (size_t i = 0; words && i < (base->arena_end - base->arena) / sizeof *words; i++) {
        const struct cache_link *link;
        for (uint64_t at = words[i]; at != 0 && (link = RECORD_AT(target, struct cache_link, at));
             at = link->next)
            if (!g_hash_table_add(seen, GSIZE_TO_POINTER(at)) ||
                !add_cache(caches, (struct cache){.bins = link->bins}))
                break;
    }
}

/* A flush frees a bin's blocks one by one, and only then takes them off its stack.  A cache that belongs to
 * no thread may be used by any. */
static bool may_be_changing(const struct jemalloc *jemalloc, const struct cache *cache)
{
    return cache->thread ? activity_is_inside(&jemalloc->activity, cache->thread)
                         : cache->is_abandoned || activity_any(&jemalloc->activity);
}

static void report_entry(struct jemalloc *jemalloc, uint64_t pointer, struct slot slot, unsigned size_class)
{
    struct finding finding = {FINDING_BAD_FREE, .arena = slot.slab ? slot.slab->arena : NO_ARENA,
                              .address = pointer, .block = slot_block(slot)};
    const struct slab *slab = RANGE_AT(jemalloc->slabs.table, struct slab, pointer);
    const char *problem = "A thread cache holds this address, at which no block starts.";
    if (slot.address == pointer && slot.slab && slot.slab->size_class != size_class) {
        problem = "This block is in a thread cache's bin for another size, as after a free or a delete that "
                  "was given the wrong size.";
    } else if (slot.address == pointer && slot.slab) {
        finding.kind = FINDING_DOUBLE_FREE;
        problem = *slot.place == PLACE_FREE ? "This block is in a thread cache, and also free in its slab."
                                            : "This block is in the thread caches twice.";
    } else if (slab && (slab->use == SLAB_IDLE || slab->use == SLAB_RELEASED)) {
        finding.kind = FINDING_DOUBLE_FREE;
        problem = "A thread cache holds this address, in pages that are already free.";
    }
    report_damage(jemalloc->heap, finding, "%s", problem);
}

static void mark_bin(struct caches *caches, const struct cache *cache, struct bin bin, unsigned size_class,
                     struct heap_thread *listed)
{
    struct jemalloc *jemalloc = caches->jemalloc;
    size_t count = (bin.bottom - bin.top) / sizeof(uint64_t);
    const uint64_t *pointers = record_at(jemalloc->target, bin.top, bin.bottom - bin.top);
    if (!pointers || count > caches->entries_left) {
        heap_add_gap(jemalloc->heap, "Some thread caches cannot be read, so their blocks count as live.");
        return;
    }
    caches->entries_left -= count;
    struct slot slot = {0};
    for (size_t i = 0; i < count; i++) {
        slot = slabs_find(&jemalloc->slabs, slot.slab, pointers[i]);
        if (slot.slab && slot.address == pointers[i] && slot.slab->size_class == size_class &&
            *slot.place == PLACE_LIVE) {
            *slot.place = PLACE_TCACHE;
            listed->cached_blocks++;
            listed->cached += slot.slab->slot_size;
        } else if (may_be_changing(jemalloc, cache)) {
            note_half_done(jemalloc->heap);
        } else if (slot.slab || jemalloc->heap->gaps->len == 0) {
            report_entry(jemalloc, pointers[i], slot, size_class);
        }
    }
}

/* The stacks are in a block that jemalloc takes for itself, and are full of stale pointers.  Only while the
 * cache is changing does that block stay live, since blocks on their way in are listed nowhere else. */
static void hide_stacks(struct jemalloc *jemalloc, const struct cache *cache, uint64_t first_bottom)
{
    struct slot slot = slabs_find(&jemalloc->slabs, NULL, first_bottom - sizeof(uint64_t));
    if (slot.slab && *slot.place == PLACE_LIVE && !(cache->thread && may_be_changing(jemalloc, cache)))
        *slot.place = PLACE_INTERNAL;
}

static void mark_cache(struct caches *caches, const struct cache *cache)
{
    struct jemalloc *jemalloc = caches->jemalloc;
    struct heap_thread listed = {cache->thread ? (uint32_t)cache->thread->id : 0,
                                 cache_arena(jemalloc, cache->bins)->arena_id, .knows_cache = true};
    unsigned size_class = 0, most = jemalloc->instance.class_count + MAX_LARGE_BINS;
    /* Since 5.3.1 any bin may be switched off, and then it points to a constant. */
    struct bin first = read_bin(jemalloc, cache->bins, size_class);
    while (size_class + 1 < most && target_module_at(jemalloc->target, first.top))
        first = read_bin(jemalloc, cache->bins, ++size_class);
    hide_stacks(jemalloc, cache, first.bottom);
    for (uint64_t last_bottom = first.top; size_class < most; size_class++) {
        struct bin bin = read_bin(jemalloc, cache->bins, size_class);
        if (follows(bin, last_bottom))
            last_bottom = bin.bottom;
        else if (bin.top == bin.bottom)
            continue; /* switched off */
        else
            break; /* past the last bin, whose number depends on the release */
        if (bin.top != bin.bottom)
            mark_bin(caches, cache, bin, size_class, &listed);
    }
    g_array_append_val(jemalloc->heap->threads, listed);
}

void jemalloc_read_caches(struct jemalloc *jemalloc)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct cache));
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) links_seen = g_hash_table_new(NULL, NULL);
    /* No sound heap has more cached blocks than slots; the rest is room for entries that are wrong. */
    struct caches caches = {jemalloc, list, known, jemalloc->slabs.slot_count + MAX_BIN_BYTES};
    find_in_threads(&caches);
    for (guint i = 0; i < jemalloc->bases->len; i++)
        if (g_array_index(jemalloc->bases, struct base_mapping, i).arena != 0)
            find_in_arena(&caches, &g_array_index(jemalloc->bases, struct base_mapping, i), links_seen);

    /* Caches at rest come first, so that a block which is in two is charged to the one that has an excuse. */
    for (int changing = 0; changing <= 1; changing++)
        for (guint i = 0; i < list->len; i++)
            if (may_be_changing(jemalloc, &g_array_index(list, struct cache, i)) == changing)
                mark_cache(&caches, &g_array_index(list, struct cache, i));
}
