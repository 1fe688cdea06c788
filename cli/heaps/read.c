/* Makes a heap's model: tries each allocator's reader, then sorts, sums and indexes what that found. */

#include "cli/base/units.h"
#include "cli/heaps/crash.h"
#include "cli/heaps/jemalloc/jemalloc.h"
#include "cli/heaps/libc.h"
#include "cli/heaps/musl/musl.h"
#include "cli/heaps/reader.h"
#include "cli/heaps/tcmalloc/tcmalloc.h"

/* A process may have several heaps: Python with pyarrow, or a Rust program, links a jemalloc of its own
 * beside the C library's malloc.  So each reader is tried. */
static const struct heap_reader readers[] = {
    {&mcheck_allocator, mcheck_read, .is_preferred = true},
    {&jemalloc_allocator, jemalloc_read, .is_preferred = false},
    {&tcmalloc_allocator, tcmalloc_read, .is_preferred = false},
    {&musl_allocator, musl_read, .is_preferred = false},
    {&glibc_allocator, glibc_read, .is_preferred = false},
};

static const struct allocator unknown_allocator = {.name = "unknown", .is_unknown = true, .caches = "caches"};

static void clear_finding(void *element)
{
    g_free(((struct heap_finding *)element)->detail);
}

static struct heap_model *heap_new(struct target *target, unsigned parts, const struct allocator *allocator)
{
    struct heap_model *heap = g_new(struct heap_model, 1);
    *heap = (struct heap_model){
        .target = target,
        .allocator = allocator,
        .parts = parts,
        .pool_arena = NO_ARENA,
        .gaps = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .abort_message = libc_abort_message(target),
        .arenas = g_array_new(FALSE, TRUE, sizeof(struct heap_arena)),
        .regions = g_array_new(FALSE, TRUE, sizeof(struct heap_region)),
        .classes = g_array_new(FALSE, TRUE, sizeof(struct heap_class)),
        .threads = g_array_new(FALSE, TRUE, sizeof(struct heap_thread)),
        .contexts = g_array_new(FALSE, TRUE, sizeof(struct heap_context)),
        .findings = g_array_new(FALSE, TRUE, sizeof(struct heap_finding)),
        .owned = g_array_new(FALSE, TRUE, sizeof(struct range)),
        .busy = g_array_new(FALSE, TRUE, sizeof(struct range)),
        .in_flight = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .stacks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    g_array_set_clear_func(heap->findings, clear_finding);
    heap->crash.has_fault = parts & HEAP_FINDINGS && target_fault(target, &heap->crash.fault);
    if (heap->crash.has_fault || (parts & HEAP_FINDINGS && heap->abort_message))
        heap->parts |= HEAP_BLOCKS;
    return heap;
}

void heap_free(struct heap_model *heap)
{
    if (!heap)
        return;
    blocks_clear(&heap->blocks);
    g_free(heap->layout);
    g_free(heap->abort_message);
    g_ptr_array_unref(heap->gaps);
    g_ptr_array_unref(heap->notes);
    g_array_unref(heap->arenas);
    g_array_unref(heap->regions);
    g_array_unref(heap->classes);
    g_array_unref(heap->threads);
    g_array_unref(heap->contexts);
    g_array_unref(heap->findings);
    g_array_unref(heap->owned);
    g_array_unref(heap->busy);
    g_array_unref(heap->in_flight);
    g_hash_table_unref(heap->stacks);
    g_free(heap);
}

static void merge_owned(GArray *owned)
{
    g_array_sort(owned, compare_starts);
    struct range *ranges = (struct range *)(void *)owned->data;
    guint kept = 0;
    for (guint i = 0; i < owned->len; i++) {
        if (kept > 0 && ranges[i].start <= ranges[kept - 1].end)
            ranges[kept - 1].end = MAX(ranges[kept - 1].end, ranges[i].end);
        else
            ranges[kept++] = ranges[i];
    }
    g_array_set_size(owned, kept);
}

static struct heap_arena *arena_with_id(const struct heap_model *heap, uint32_t id)
{
    size_t low = 0, high = heap->arenas->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct heap_arena *arena = &g_array_index(heap->arenas, struct heap_arena, middle);
        if (arena->id == id)
            return arena;
        if (arena->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static void finish(struct heap_model *heap)
{
    g_array_sort(heap->regions, compare_starts);
    for (guint i = 0; i < heap->regions->len; i++) {
        const struct heap_region *region = &g_array_index(heap->regions, struct heap_region, i);
        struct heap_arena *arena = arena_with_id(heap, region->arena);
        if (arena)
            heap_accounts_add(&arena->accounts, &region->accounts);
        if (region->kind == REGION_MAPPED)
            heap_accounts_add(&heap->mapped, &region->accounts);
        heap_accounts_add(&heap->accounts, &region->accounts);
        heap_add_owned(heap, region->start, region->end);
    }
    for (guint i = 0; i < heap->findings->len; i++) {
        const struct heap_finding *finding = &g_array_index(heap->findings, struct heap_finding, i);
        struct heap_arena *arena = arena_with_id(heap, finding->record.arena);
        if (arena && !finding->recorded)
            arena->corrupt = true;
    }
    merge_owned(heap->owned);
    blocks_index(&heap->blocks);
    if (!heap->target->complete && heap->gaps->len == 0)
        heap_add_gap(heap, "The core is not whole, so it may lack some of the heap.");
    heap_explain_crash(heap);
}

/* No reader found a heap.  That is an empty one only if the process is sure to use glibc's malloc. */
static struct heap_model *empty_heap(struct target *target, unsigned parts, GError **error)
{
    const struct target_module *replacement = libc_malloc_replacement(target);
    if (replacement && target->complete) {
        fail(error,
             "%s: the process takes malloc from %s, and has no heap that heapward can read; run the program "
             "on libmcheck, glibc, jemalloc, gperftools' tcmalloc or musl",
             target->name, replacement->path);
    } else if (!target->complete) {
        fail(error, "%s: no heap is left in this incomplete core; get a whole one (see ulimit -c)",
             target->name);
    } else if (!glibc_is_unused(target)) {
        fail(error,
             "%s: found no heap that heapward can read; the process uses another allocator or layout, or its "
             "allocator's records are destroyed",
             target->name);
    } else {
        struct heap_model *heap = heap_new(target, parts, &glibc_allocator);
        heap->layout = g_strdup("unused");
        heap_add_note(heap, "The process never called glibc's malloc.");
        finish(heap);
        return heap;
    }
    return NULL;
}

static bool tells_more(const struct heap_model *heap, const struct heap_model *other)
{
    bool has_findings = heap->findings->len > 0;
    return has_findings != (other->findings->len > 0) ? has_findings
                                                      : heap->accounts.live > other->accounts.live;
}

/* Returns the one to show, and frees the other.  `first` may be NULL. */
static struct heap_model *choose(struct heap_model *first, struct heap_model *second)
{
    if (!first)
        return second;
    struct heap_model *shown = tells_more(second, first) ? second : first;
    g_autoptr(Heap) other = shown == first ? second : first;
    if (other->accounts.live_blocks > 0)
        heap_add_note(shown,
                      "The process also has %s of live blocks in %s's heap, which is not shown; pointers "
                      "from that heap count as roots.",
                      human_size(other->accounts.live).text, other->allocator->name);
    return shown;
}

/* What the readers have made of a process. */
struct attempts {
    struct heap_model *heap; /* or NULL */
    GError *failure;         /* the first, or NULL */
    bool was_refused, found_replacement;
};

static void try_readers(struct target *target, unsigned parts, struct attempts *attempts)
{
    for (const struct heap_reader *reader = readers; reader < readers + G_N_ELEMENTS(readers); reader++) {
        g_autoptr(Heap) heap = heap_new(target, parts, reader->allocator);
        enum outcome outcome = reader->read(heap, heap->parts, attempts->failure ? NULL : &attempts->failure);
        if (outcome == OUTCOME_ABSENT)
            continue;
        attempts->was_refused |= outcome == OUTCOME_REFUSED;
        attempts->found_replacement |= reader->allocator != &glibc_allocator;
        if (outcome == OUTCOME_READ) {
            finish(heap);
            attempts->heap = choose(attempts->heap, g_steal_pointer(&heap));
        }
        if (reader->is_preferred)
            return;
    }
}

struct heap_model *heap_read(struct target *target, unsigned parts, GError **error)
{
    struct attempts attempts = {0};
    try_readers(target, parts, &attempts);
    g_autoptr(Heap) heap = attempts.heap;
    g_autoptr(GError) failure = attempts.failure;
    const struct target_module *unread = attempts.found_replacement ? NULL : libc_known_replacement(target);
    if (heap && failure && heap->accounts.live_blocks == 0)
        g_clear_pointer(&heap, heap_free);
    else if (heap && failure)
        heap_add_gap(heap, "%s.", failure->message);
    else if (heap && unread)
        heap_add_gap(heap, "The process also has the allocator in %s, whose heap we cannot read.",
                     unread->path);
    else if (!heap && !failure)
        heap = empty_heap(target, parts, &failure);

    if (!heap && (attempts.was_refused || !(parts & HEAP_OR_UNKNOWN))) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (!heap) {
        heap = heap_new(target, parts, &unknown_allocator);
        heap_add_gap(heap, "%s.", failure->message);
        finish(heap);
    }
    heap->complete = heap->gaps->len == 0;
    return g_steal_pointer(&heap);
}
