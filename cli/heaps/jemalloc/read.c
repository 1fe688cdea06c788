/* The jemalloc reader's steps, in order. */
#include "cli/heaps/jemalloc/jemalloc.h"
#include "cli/heaps/jemalloc/state.h"
#include "cli/heaps/slabs/ledger.h"

const struct allocator jemalloc_allocator = {
    .name = "jemalloc",
    .caches = "thread caches",
    .trim = "mallctl(\"arena.4096.purge\")",
    .blind_spot = "jemalloc keeps its records apart from the blocks, so an overflow or a write to a freed "
                  "block leaves no trace.",
};

static int arenas_by_id(const void *left, const void *right)
{
    return COMPARE(((const struct heap_arena *)left)->id, ((const struct heap_arena *)right)->id);
}

static void list_arenas(const struct jemalloc *jemalloc)
{
    struct heap_model *heap = jemalloc->heap;
    bool listed[EXTENT_ARENA_MASK + 1] = {0};
    for (guint i = 0; i < jemalloc->bases->len; i++) {
        const struct base_mapping *base = &g_array_index(jemalloc->bases, struct base_mapping, i);
        if (base->arena == 0 || listed[base->arena_id])
            continue;
        /* An arena starts with its count of threads. */
        struct heap_arena arena = {base->arena_id, .address = base->arena,
                                   .threads = (uint32_t)word_at(jemalloc->target, base->arena)};
        g_array_append_val(heap->arenas, arena);
        listed[arena.id] = true;
    }
    for (guint i = 0; i < jemalloc->slabs.table->len; i++) {
        uint16_t id = slabs_get(&jemalloc->slabs, i)->arena;
        if (!listed[id])
            g_array_append_vals(heap->arenas, &(struct heap_arena){.id = id}, 1);
        listed[id] = true;
    }
    g_array_sort(heap->arenas, arenas_by_id);
}

static void book_metadata(const struct jemalloc *jemalloc)
{
    const struct target *target = jemalloc->target;
    for (guint i = 0; i < jemalloc->bases->len; i++) {
        const struct base_mapping *base = &g_array_index(jemalloc->bases, struct base_mapping, i);
        /* One with no arena belongs to another copy of jemalloc. */
        if (base->arena_id == NO_ARENA)
            continue;
        struct heap_region region = {base->start, base->end, REGION_HEAP, .arena = base->arena_id};
        region.accounts.overhead =
            target_resident_bytes(target, base->start, target->knows_residency ? base->end : base->used_end);
        region.accounts.released = base->end - base->start - region.accounts.overhead;
        ledger_add_region(jemalloc->heap, &region);
    }
    const struct page_map *tree = &jemalloc->instance.tree;
    heap_add_owned(jemalloc->heap, tree->root, tree->root + page_map_root_size(tree));
}

/* The option junk cannot be read without symbols, but it shows in the blocks that were freed. */
static void find_fills(const struct jemalloc *jemalloc)
{
    struct heap_fills *fills = &jemalloc->heap->fills;
    uint8_t poison[FILL_SIZE];
    memset(poison, FREED_BYTE, sizeof poison);
    for (guint i = 0; i < jemalloc->slabs.table->len; i++) {
        const struct slab *slab = slabs_get(&jemalloc->slabs, i);
        const uint8_t *places = slab_places(&jemalloc->slabs, slab);
        const uint8_t *cached = memchr(places, PLACE_TCACHE, slab->slot_count);
        const void *bytes =
            cached ? target_bytes(jemalloc->target, slab->first + (size_t)(cached - places) * slab->slot_size,
                                  sizeof poison)
                   : NULL;
        if (bytes && memcmp(bytes, poison, sizeof poison) == 0) {
            memcpy(fills->poison, poison, sizeof poison);
            memset(fills->junk, NEW_BYTE, sizeof fills->junk);
            return;
        }
    }
}

static enum outcome refuse(const struct jemalloc *jemalloc, const char *reason, GError **error)
{
    if (!jemalloc->target->complete) {
        jemalloc->heap->layout = g_strdup("layout unknown");
        note_missing_records(jemalloc->heap);
        return OUTCOME_READ;
    }
    fail(error, "%s: the process uses jemalloc, but %s; heapward reads 5.2 and 5.3, built for pages of 4 KiB",
         jemalloc->target->name, reason);
    return OUTCOME_FAILED;
}

static enum outcome read_heap(struct jemalloc *jemalloc, unsigned parts, GError **error)
{
    struct heap_model *heap = jemalloc->heap;
    const struct instance *instance = &jemalloc->instance;
    jemalloc_find_bases(jemalloc);
    if (jemalloc->bases->len == 0)
        return OUTCOME_ABSENT;
    if (jemalloc->target->machine != MACHINE_X86_64) {
        fail(error, "%s: the process uses jemalloc, which heapward reads on x86-64 only",
             jemalloc->target->name);
        return OUTCOME_FAILED;
    }
    jemalloc_find_instance(jemalloc);
    if (!instance->module)
        return refuse(jemalloc, "its table of size classes is not one that we know", error);
    if (instance->tree.root == 0)
        return refuse(jemalloc, "its radix tree was overwritten, or is not one that we know", error);
    jemalloc->layout = jemalloc_choose_layout(jemalloc);
    if (!jemalloc->layout)
        return refuse(jemalloc, "its extents have a layout that we do not know", error);

    activity_init(&jemalloc->activity, jemalloc->target, instance->module);
    jemalloc_find_arenas(jemalloc);
    jemalloc_read_extents(jemalloc);
    jemalloc_read_caches(jemalloc);
    slabs_book(&jemalloc->slabs, heap, parts);
    slabs_list_in_flight(&jemalloc->slabs, heap, &jemalloc->activity);
    activity_place_crash(&jemalloc->activity, heap);
    book_metadata(jemalloc);
    list_arenas(jemalloc);
    if (heap->crash.has_fault)
        find_fills(jemalloc);
    heap->layout =
        g_strdup_printf("layout of %s, %u small classes", jemalloc->layout->name, instance->class_count);
    return OUTCOME_READ;
}

enum outcome jemalloc_read(struct heap_model *heap, unsigned parts, GError **error)
{
    g_autoptr(GArray) bases = g_array_new(FALSE, FALSE, sizeof(struct base_mapping));
    struct jemalloc jemalloc = {.heap = heap, .target = heap->target, .bases = bases};
    slabs_init(&jemalloc.slabs);
    enum outcome outcome = read_heap(&jemalloc, parts, error);
    activity_clear(&jemalloc.activity);
    slabs_clear(&jemalloc.slabs);
    return outcome;
}
