/* Follows tcmalloc's lists of free blocks, and marks what is on them: each span's own, the batches between
 * threads, and the thread caches.  The links are in the freed blocks, so this is where misuse shows. */
#include "cli/heaps/tcmalloc/state.h"

struct list {
    const char *name;
    uint64_t head;   /* the address of the pointer to its first block */
    uint64_t length; /* by its record */
    unsigned size_class;
    const struct slab *span; /* that all its blocks are in, or NULL for any */
    uint8_t place;           /* enum block_place */
    bool may_be_changing;
};

/* Where a walk stopped: `last` is the block with the link that was not followed, or none for the head. */
struct stop {
    struct slot last, target;
    uint64_t link, count;
};

static bool belongs(const struct list *list, struct slot slot, uint64_t link)
{
    return slot.slab && slot.address == link && slot.slab->use == SLAB_SMALL &&
           slot.slab->size_class == list->size_class && (!list->span || slot.slab == list->span);
}

/* Either the block that holds a bad link was written to, or the one before it overflowed. */
static void report_bad_link(struct tcmalloc *tcmalloc, const struct list *list, const struct stop *stop)
{
    struct finding finding = {FINDING_USE_AFTER_FREE, .address = stop->last.address,
                              .length = sizeof(uint64_t), .block = slot_block(stop->last)};
    struct slot before = slabs_find(&tcmalloc->slabs, stop->last.slab, stop->last.address - 1);
    if (before.slab && *before.place == PLACE_LIVE) {
        finding.neighbour = slot_block(before);
        finding.flags = FINDING_NEIGHBOUR_SUSPECT;
    }
    report_damage(tcmalloc->heap, finding, "This freed block's link in a %s was overwritten%s.", list->name,
                  before.slab && *before.place == PLACE_LIVE
                      ? ", through a stale pointer or by an overflow of the block before it"
                      : "");
}

/* A pointer that free() was given heads a list, or the rest of the list hangs from it. */
static bool was_freed(const struct tcmalloc *tcmalloc, const struct list *list, const struct stop *stop)
{
    if (!stop->target.slab || stop->count >= list->length)
        return false;
    uint64_t next = 0;
    target_word(tcmalloc->target, stop->link, &next);
    struct slot slot = slabs_find(&tcmalloc->slabs, NULL, next);
    return next == 0 ? stop->count + 1 == list->length : belongs(list, slot, next);
}

static void report_list(struct tcmalloc *tcmalloc, const struct list *list, const struct stop *stop)
{
    struct heap_model *heap = tcmalloc->heap;
    struct finding finding = {.address = stop->link, .block = slot_block(stop->target)};
    if (belongs(list, stop->target, stop->link) && *stop->target.place != PLACE_LIVE) {
        finding.kind = FINDING_DOUBLE_FREE;
        report_damage(heap, finding, "A %s leads to this block, which is on a free list already.",
                      list->name);
    } else if (was_freed(tcmalloc, list, stop)) {
        finding.kind = FINDING_BAD_FREE;
        report_damage(heap, finding,
                      stop->target.address != stop->link
                          ? "A %s holds this address, at which no block starts."
                          : "This block is in a %s for another size, as after a delete that was given the "
                            "wrong size.",
                      list->name);
    } else if (stop->last.slab) {
        report_bad_link(tcmalloc, list, stop);
    } else {
        report_bad_record(heap, list->head, 0, list->name,
                          "It does not start as its length says. A freed block was probably written to, and "
                          "has been allocated again since.");
    }
    if (stop->count < list->length)
        heap_add_gap(heap, "The freed blocks behind a broken link count as live.");
}

/* Returns how many blocks it marked.  No block is marked twice, which bounds all the walks together. */
static uint64_t follow(struct tcmalloc *tcmalloc, const struct list *list)
{
    struct stop stop = {.link = word_at(tcmalloc->target, list->head)};
    const uint64_t *words = NULL;
    /* free() links a block in before it counts it. */
    uint64_t most = list->length + list->may_be_changing;
    for (; stop.link != 0; stop.count++) {
        struct slot slot =
            slabs_find(&tcmalloc->slabs, stop.last.slab ? stop.last.slab : list->span, stop.link);
        if (stop.count == most || !belongs(list, slot, stop.link) || *slot.place != PLACE_LIVE) {
            stop.target = slot;
            break;
        }
        if (slot.slab != stop.last.slab)
            words = record_at(tcmalloc->target, slot.slab->start, slot.slab->end - slot.slab->start);
        *slot.place = list->place;
        stop.last = slot;
        stop.link = words[(slot.address - slot.slab->start) / sizeof *words];
    }
    if (stop.link == 0 && stop.count == list->length)
        return stop.count;

    const struct slab *reached = RANGE_AT(tcmalloc->slabs.table, struct slab, stop.link);
    if (stop.link != 0 && (reached ? reached->use == SLAB_UNREADABLE : !tcmalloc->target->complete))
        heap_add_gap(tcmalloc->heap, "A free list leads out of what can be read; its rest counts as live.");
    else if (list->may_be_changing)
        note_half_done(tcmalloc->heap);
    else
        report_list(tcmalloc, list, &stop);
    return stop.count;
}

static bool is_locked(const struct tcmalloc *tcmalloc, unsigned size_class)
{
    return tcmalloc->central[size_class].lock != 0 && activity_any(&tcmalloc->activity);
}

static void follow_span(struct tcmalloc *tcmalloc, const struct slab *span)
{
    const struct span_record *record = RECORD_AT(tcmalloc->target, struct span_record, span->record);
    /* Such a span is being cut up or given back, without the lock, and its list is not whole. */
    if (record->taken == 0) {
        memset(slab_places(&tcmalloc->slabs, span), PLACE_FREE, span->slot_count);
    } else if (record->taken > span->slot_count) {
        report_bad_record(tcmalloc->heap, span->record + offsetof(struct span_record, taken), 0, "span",
                          "It counts more blocks in use than it has.");
    } else {
        follow(tcmalloc,
               &(struct list){"span's free list", span->record + offsetof(struct span_record, free_list),
                              span->slot_count - record->taken, span->size_class, span, PLACE_FREE,
                              is_locked(tcmalloc, span->size_class)});
    }
}

static void follow_batches(struct tcmalloc *tcmalloc, unsigned size_class)
{
    const struct central_record *central = &tcmalloc->central[size_class];
    uint64_t address = tcmalloc->central_address + size_class * sizeof *central;
    if (central->batch_count < 0 || central->batch_count > TRANSFER_SLOTS) {
        report_bad_record(tcmalloc->heap, address + offsetof(struct central_record, batch_count), 0,
                          "transfer cache", "It counts more batches than it has room for.");
        return;
    }
    /* A new batch is counted before it is stored, so under the lock the last slot may be stale.  Its blocks
     * then count as live, and that slot is left as a root for them.  The other slots never are. */
    bool locked = is_locked(tcmalloc, size_class), last_is_unsure = locked && central->batch_count > 0;
    uint64_t slot = address + offsetof(struct central_record, batches);
    for (int i = last_is_unsure; i < central->batch_count; i++, slot += sizeof *central->batches)
        follow(tcmalloc, &(struct list){"transfer cache", slot, tcmalloc->classes.batch_lengths[size_class],
                                        size_class, NULL, PLACE_CACHED, locked});
    heap_add_owned(tcmalloc->heap, address, slot);
    heap_add_owned(tcmalloc->heap, slot + (last_is_unsure ? sizeof *central->batches : 0),
                   address + sizeof *central);
}

static void follow_cache(struct tcmalloc *tcmalloc, uint64_t address, const struct thread *thread,
                         bool may_be_changing)
{
    const struct thread_list *lists = record_at(tcmalloc->target, address, thread_cache_size(tcmalloc));
    struct heap_thread listed = {thread ? (uint32_t)thread->id : 0, .arena = 0, .knows_cache = true};
    for (unsigned i = 1; i < tcmalloc->classes.count; i++) {
        uint64_t count =
            follow(tcmalloc, &(struct list){"thread cache", address + i * sizeof *lists, lists[i].length, i,
                                            NULL, PLACE_TCACHE, may_be_changing});
        listed.cached_blocks += count;
        listed.cached += count * tcmalloc->classes.sizes[i];
    }
    if (thread || listed.cached_blocks > 0)
        g_array_append_val(tcmalloc->heap->threads, listed);
}

static bool is_cache(const struct target *target G_GNUC_UNUSED, uint64_t address G_GNUC_UNUSED, uint64_t word,
                     void *owners)
{
    return g_hash_table_contains(owners, GSIZE_TO_POINTER(word));
}

/* From each cache's address to its thread, or to NULL. */
static GHashTable *find_owners(const struct tcmalloc *tcmalloc)
{
    const struct target *target = tcmalloc->target;
    GHashTable *owners = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tcmalloc->caches->len; i++)
        g_hash_table_insert(owners, GSIZE_TO_POINTER(g_array_index(tcmalloc->caches, uint64_t, i)), NULL);
    uint64_t offset = find_thread_local(target, is_cache, owners);
    for (size_t i = 0; offset != 0 && i < target->thread_count; i++) {
        void *cache = GSIZE_TO_POINTER(word_at(target, target->threads[i].thread_pointer - offset));
        if (g_hash_table_contains(owners, cache))
            g_hash_table_insert(owners, cache, (void *)&target->threads[i]);
    }
    return owners;
}

/* A cache with no thread is being made or emptied, or its thread was left behind by a fork at any moment.
 * Caches at rest come first, so that a block which is in two is charged to the one that has an excuse. */
static void follow_caches(struct tcmalloc *tcmalloc)
{
    g_autoptr(GHashTable) owners = find_owners(tcmalloc);
    for (int changing = 0; changing <= 1; changing++) {
        for (guint i = 0; i < tcmalloc->caches->len; i++) {
            uint64_t address = g_array_index(tcmalloc->caches, uint64_t, i);
            const struct thread *thread = g_hash_table_lookup(owners, GSIZE_TO_POINTER(address));
            if ((!thread || activity_is_inside(&tcmalloc->activity, thread)) == changing)
                follow_cache(tcmalloc, address, thread, changing);
        }
    }
}

void tcmalloc_follow_lists(struct tcmalloc *tcmalloc)
{
    for (guint i = 0; i < tcmalloc->slabs.table->len; i++)
        if (slabs_get(&tcmalloc->slabs, i)->use == SLAB_SMALL)
            follow_span(tcmalloc, slabs_get(&tcmalloc->slabs, i));
    for (unsigned size_class = 1; size_class < tcmalloc->classes.count; size_class++)
        follow_batches(tcmalloc, size_class);
    follow_caches(tcmalloc);
}
