/* Follows the lists of the tcaches and fastbins.  Their chunks look live to their neighbours, so they are
 * marked before the walk. */
#include <inttypes.h>

#include "cli/heaps/glibc/lists.h"

static const char *list_name(const struct list *list)
{
    return list->owner ? "tcache" : "fastbin";
}

static void gather_tcache(const struct glibc *glibc, struct owner *owner, GArray *lists)
{
    const struct tcache_shape *shape = glibc->traits.tcache;
    uint64_t entries[TCACHE_MOST_BINS];
    unsigned counts[TCACHE_MOST_BINS];
    if (!glibc_read_tcache(glibc, shape, owner->tcache, entries, counts))
        return;
    unsigned capacity = 0;
    bool knows_capacity = false;
    for (unsigned bin = 0; bin < shape->bins; bin++) {
        capacity = MAX(capacity, counts[bin]);
        knows_capacity |= entries[bin] == 0;
    }
    for (unsigned bin = 0; bin < shape->bins; bin++) {
        struct list list = {
            owner,        NULL,
            bin,          owner->tcache + shape->bins * shape->count_size + bin * sizeof(uint64_t),
            entries[bin], counts[bin]};
        if (shape->counts_room)
            list.count = knows_capacity ? (int64_t)(capacity - counts[bin]) : -1;
        /* An exiting thread empties its tcache without updating the counts, and this may be such a one. */
        if (!owner->thread)
            list.count = -1;
        if (list.first != 0 || list.count > 0)
            g_array_append_val(lists, list);
    }
}

static void gather_fastbins(const struct glibc *glibc, struct arena *arena, GArray *lists)
{
    if (!arena->body || glibc->traits.arena_head == HEAD_WITHOUT_FASTBINS)
        return;
    for (unsigned bin = 0; bin < FASTBINS; bin++) {
        struct list list = {
            NULL, arena, bin, arena->address + glibc->traits.arena_head - (FASTBINS - bin) * sizeof(uint64_t),
            0,    -1};
        if (target_word(glibc->target, list.head, &list.first) && list.first != 0)
            g_array_append_val(lists, list);
    }
}

/* An entry, or with `chunk` 0 the list's head. */
struct place {
    uint64_t chunk, size;
};

static struct suspicion written_after_free(const struct glibc *glibc, struct place place, size_t offset)
{
    const struct run *run = glibc_run_at(glibc, place.chunk);
    return (struct suspicion){
        .record = {.kind = FINDING_USE_AFTER_FREE,
                   .address = place.chunk + CHUNK_HEADER + offset,
                   .length = sizeof(uint64_t),
                   .block = glibc_block_record(run->arena, place.chunk, place.size, false)},
        .involves = {place.chunk},
    };
}

static void suspect_link(struct glibc *glibc, const struct list *list, struct place from, uint64_t link,
                         const char *problem)
{
    struct suspicion suspicion = {
        .record = {.kind = FINDING_CORRUPT_METADATA, .address = list->head, .length = sizeof link},
        .arena = list->arena,
        .involves = {list->owner ? list->owner->tcache - CHUNK_HEADER : 0},
    };
    g_strlcpy(suspicion.record.function, list_name(list), sizeof suspicion.record.function);
    if (from.chunk != 0)
        suspicion = written_after_free(glibc, from, offsetof(struct cache_entry, next));
    suspicion.involves[1] = link ? chunk_of(list, link) : 0;
    glibc->lost_entries |= list->owner != NULL;
    if (from.chunk != 0)
        glibc_suspect(glibc, suspicion, "The block is free, in a %s, and its link to the next one %s.",
                      list_name(list), problem);
    else
        glibc_suspect(
            glibc, suspicion,
            "The head of %s list %u %s; malloc may have copied it from a block that was written to after "
            "it was freed.",
            list_name(list), list->bin, problem);
}

static void suspect_repeat(struct glibc *glibc, const struct list *list, struct place place,
                           enum chunk_mark mark)
{
    struct suspicion suspicion = written_after_free(glibc, place, 0);
    suspicion.record.kind = FINDING_DOUBLE_FREE;
    suspicion.record.length = 0;
    glibc_suspect(glibc, suspicion, "The block is in a %s, and again in a %s.",
                  mark == MARK_IN_FASTBIN ? "fastbin" : "tcache", list_name(list));
}

static bool is_being_changed(const struct glibc *glibc, const struct list *list)
{
    return !list->owner->thread || glibc_thread_in_malloc(glibc, list->owner->thread);
}

static void check_key(struct glibc *glibc, const struct list *list, struct place place, uint64_t key)
{
    const struct traits *traits = &glibc->traits;
    if (traits->key_kind == KEY_NONE ||
        key == (traits->key_kind == KEY_OWNER ? list->owner->tcache : traits->key))
        return;
    bool may_be_in_transit = chunk_of(list, list->first) == place.chunk || list->bin >= TCACHE_SMALL_BINS;
    if (!may_be_in_transit || !is_being_changed(glibc, list))
        glibc_suspect(glibc, written_after_free(glibc, place, offsetof(struct cache_entry, key)),
                      "The block is free, in a tcache, and its key was overwritten with 0x%" PRIx64 ".", key);
}

static void check_count(struct glibc *glibc, const struct list *list, struct place last, int64_t length)
{
    if (list->count < 0 || length == list->count ||
        (ABS(length - list->count) == 1 && is_being_changed(glibc, list)))
        return;
    if (length < list->count) {
        suspect_link(glibc, list, last, 0, "ends the list too early");
        return;
    }
    struct suspicion suspicion = {
        .record = {.kind = FINDING_CORRUPT_METADATA,
                   .address = list->owner->tcache + list->bin * glibc->traits.tcache->count_size,
                   .length = glibc->traits.tcache->count_size,
                   .function = "tcache"},
        .involves = {list->owner->tcache - CHUNK_HEADER},
    };
    glibc_suspect(glibc, suspicion, "List %u has %" PRId64 " blocks, but its count says %" PRId64 ".",
                  list->bin, length, list->count);
}

/* A link may lead to a chunk that is not in the core; or, if the core is not whole, to a heap that we missed.
 */
static bool is_out_of_sight(const struct glibc *glibc, uint64_t chunk)
{
    return is_aligned(chunk, CHUNK_ALIGNMENT) &&
           (glibc_is_absent(glibc, chunk, CHUNK_MINIMUM) ||
            (!glibc->target->complete && target_segment_at(glibc->target, chunk) &&
             !glibc_run_at(glibc, chunk)));
}

static void follow(struct glibc *glibc, const struct list *list)
{
    struct place last = {0};
    int64_t length = 0;
    for (uint64_t link = list->first; link != 0; length++) {
        struct place place = {.chunk = chunk_of(list, link)};
        place.size = glibc_size_in_bin(glibc, place.chunk, list->bin);
        const struct cache_entry *entry =
            place.size ? GLIBC_VIEW(glibc, struct cache_entry, place.chunk + CHUNK_HEADER) : NULL;
        if (!entry) {
            if (is_out_of_sight(glibc, place.chunk))
                glibc->lost_entries = true;
            else
                suspect_link(glibc, list, last, link, "leads to no chunk of that size");
            return;
        }
        enum chunk_mark mark =
            marks_claim(&glibc->marks, place.chunk, list->owner ? MARK_IN_TCACHE : MARK_IN_FASTBIN);
        if (mark != MARK_NONE) {
            suspect_repeat(glibc, list, place, mark);
            return;
        }
        link = glibc->traits.safe_linking ? reveal(place.chunk, entry->next) : entry->next;
        last = place;
        if (list->owner) {
            list->owner->cached_blocks++;
            list->owner->cached += place.size;
            check_key(glibc, list, place, entry->key);
        }
    }
    check_count(glibc, list, last, length);
}

void glibc_follow_caches(struct glibc *glibc)
{
    g_autoptr(GArray) lists = g_array_new(FALSE, FALSE, sizeof(struct list));
    marks_free(&glibc->marks);
    glibc->marks = marks_new();
    for (guint i = 0; i < glibc->owners->len; i++) {
        struct owner *owner = owner_number(glibc, i);
        owner->cached_blocks = owner->cached = 0;
        if (owner->tcache != 0) {
            marks_claim(&glibc->marks, owner->tcache - CHUNK_HEADER, MARK_IS_TCACHE);
            gather_tcache(glibc, owner, lists);
        }
    }
    for (guint i = 0; i < glibc->arenas->len; i++)
        gather_fastbins(glibc, glibc->arenas->pdata[i], lists);

    glibc_detect_encoding(glibc, lists);
    for (guint i = 0; i < lists->len; i++)
        follow(glibc, &g_array_index(lists, struct list, i));
}
