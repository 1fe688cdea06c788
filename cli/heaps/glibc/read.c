/* The glibc reader's steps, in order. */
#include "cli/heaps/glibc/chunks.h"
#include "cli/heaps/libc.h"

const struct allocator glibc_allocator = {
    .name = "glibc",
    .caches = "tcaches and fastbins",
    .trim = "malloc_trim(0)",
    .blind_spot = "Under glibc, only a write that reaches the allocator's own records leaves a trace.",
};

static void clear_suspicion(void *element)
{
    g_free(((struct suspicion *)element)->detail);
}

static void glibc_clear(struct glibc *glibc)
{
    g_ptr_array_unref(glibc->arenas);
    g_hash_table_unref(glibc->arena_places);
    g_array_unref(glibc->runs);
    g_array_unref(glibc->owners);
    g_hash_table_unref(glibc->tcaches);
    g_array_unref(glibc->suspicions);
    marks_free(&glibc->marks);
}

/* The walk may meet tcaches that no thread leads to, as in the child of a fork.  Their blocks have been
 * booked as live by then, so it starts again. */
static void read_chunks(struct glibc *glibc)
{
    struct heap_model *heap = glibc->heap;
    guint earlier_suspicions = glibc->suspicions->len;
    glibc_follow_caches(glibc);
    if (glibc_walk(glibc, true))
        return;
    g_array_set_size(glibc->suspicions, earlier_suspicions);
    glibc->suspicions_omitted = 0;
    g_array_set_size(heap->regions, 0);
    g_array_set_size(heap->classes, 0);
    heap->pinning = (struct heap_pinning){0};
    blocks_clear(&heap->blocks);
    glibc_follow_caches(glibc);
    glibc_walk(glibc, false);
}

/* An arena's own count of its memory tells whether we have found all of its heaps. */
static void check_arenas(struct glibc *glibc)
{
    for (guint i = 0; i < glibc->runs->len; i++) {
        const struct run *run = run_number(glibc, i);
        if (run->arena)
            run->arena->memory_found += run->end - run->start;
    }
    for (guint id = 0; id < glibc->arenas->len; id++) {
        struct arena *arena = glibc->arenas->pdata[id];
        uint64_t expected = arena->body ? glibc_system_memory(glibc, arena) : 0;
        if (expected == 0)
            continue;
        if (glibc->parts & HEAP_FINDINGS)
            glibc_check_bins(glibc, arena);
        const struct run *run = glibc_run_at(glibc, arena->body->top);
        if ((!run || run->top != arena->body->top) && glibc->target->complete)
            glibc_suspect_record(glibc, arena, arena->address + glibc->traits.arena_head, "arena",
                                 "Its top chunk is in none of its heaps.");
        if (excess_over(expected, arena->memory_found) >= SMALLEST_PAGE &&
            (!glibc->target->complete || !glibc_arena_is_busy(glibc, arena)))
            heap_add_gap(glibc->heap, "Some of the arenas' heaps were not found.");
    }
}

static void list_arenas_and_threads(const struct glibc *glibc)
{
    struct heap_model *heap = glibc->heap;
    for (guint id = 0; id < glibc->arenas->len; id++) {
        const struct arena *arena = glibc->arenas->pdata[id];
        struct heap_arena listed = {.id = id};
        if (arena->body) {
            listed.address = arena->address;
            listed.threads = glibc->traits.counts_threads ? arena->body->tail[0] : 0;
            heap_add_owned(heap, arena->address,
                           arena->address + glibc->traits.arena_head + offsetof(struct arena_body, tail));
        }
        g_array_append_val(heap->arenas, listed);
    }
    for (guint i = 0; i < glibc->owners->len; i++) {
        const struct owner *owner = owner_number(glibc, i);
        struct heap_thread thread = {owner->thread ? (uint32_t)owner->thread->id : 0,
                                     owner->arena ? owner->arena->id : NO_ARENA, owner->cached_blocks,
                                     owner->cached, .knows_cache = owner->tcache != 0};
        g_array_append_val(heap->threads, thread);
        if (owner->arena && !glibc->traits.counts_threads)
            g_array_index(heap->arenas, struct heap_arena, owner->arena->id).threads++;
    }
}

static void find_fills(const struct glibc *glibc)
{
    struct heap_fills *fills = &glibc->heap->fills;
    fills->link_size[PLACE_FREE] = sizeof(struct links);
    fills->link_size[PLACE_FASTBIN] = sizeof(uint64_t);
    fills->link_size[PLACE_TCACHE] =
        glibc->traits.key_kind == KEY_NONE ? sizeof(uint64_t) : sizeof(struct cache_entry);

    const char *perturb = target_environment(glibc->target, "glibc.malloc.perturb=");
    if (!perturb)
        perturb = target_environment(glibc->target, "MALLOC_PERTURB_=");
    uint8_t byte = perturb ? (uint8_t)g_ascii_strtoull(perturb, NULL, 0) : 0;
    if (byte != 0) {
        memset(fills->poison, byte, FILL_SIZE);
        memset(fills->junk, (uint8_t)~byte, FILL_SIZE);
    }
}

static char *describe(const struct traits *traits)
{
    GString *text = g_string_new(NULL);
    if (traits->tcache)
        g_string_append_printf(text, "%u-bin tcache", traits->tcache->bins);
    else
        g_string_append(text, "no tcache in use");
    if (traits->arena_head != 0)
        g_string_append(text, traits->arena_head == HEAD_WITHOUT_FASTBINS ? ", no fastbins" : ", fastbins");
    if (traits->safe_linking)
        g_string_append(text, ", safe-linking");
    return g_string_free(text, FALSE);
}

static enum outcome read_heap(struct glibc *glibc)
{
    struct heap_model *heap = glibc->heap;
    glibc_find_arenas(glibc);
    glibc_find_runs(glibc);
    glibc_find_malloc_code(glibc);
    glibc_scan_pages(glibc);
    if (glibc->arenas->len == 0)
        return OUTCOME_ABSENT;

    /* Newer releases set up the main arena even if nothing will use it. */
    if (glibc->runs->len == 0 && libc_malloc_replacement(glibc->target))
        return OUTCOME_ABSENT;

    glibc_find_owners(glibc);
    read_chunks(glibc);
    check_arenas(glibc);
    glibc_judge_suspicions(glibc);
    glibc_explain_last_call(glibc);
    list_arenas_and_threads(glibc);
    find_fills(glibc);
    heap->layout = describe(&glibc->traits);
    return OUTCOME_READ;
}

enum outcome glibc_read(struct heap_model *heap, unsigned parts, GError **error G_GNUC_UNUSED)
{
    struct glibc glibc = {
        .heap = heap,
        .target = heap->target,
        .parts = parts,
        .arenas = g_ptr_array_new_with_free_func(g_free),
        .arena_places = g_hash_table_new(NULL, NULL),
        .runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
        .owners = g_array_new(FALSE, FALSE, sizeof(struct owner)),
        .tcaches = g_hash_table_new(NULL, NULL),
        .suspicions = g_array_new(FALSE, FALSE, sizeof(struct suspicion)),
    };
    g_array_set_clear_func(glibc.suspicions, clear_suspicion);
    enum outcome outcome = read_heap(&glibc);
    glibc_clear(&glibc);
    return outcome;
}
