/* Makes a heap's model: tries each allocator's reader, then sorts, sums and indexes what that found. */

#include "cli/heaps/libc.h"
#include "cli/heaps/reader.h"

/* The first reader that finds its heap wins.  glibc is last, since the others are loaded beside it. */
static const struct heap_reader readers[] = {
    {&mcheck_allocator, mcheck_read},
    {&glibc_allocator, glibc_read},
};

static void clear_finding(void *element)
{
    g_free(((struct heap_finding *)element)->detail);
}

static struct heap_model *heap_new(struct target *target)
{
    struct heap_model *heap = g_new(struct heap_model, 1);
    *heap = (struct heap_model){
        .target = target,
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
        .stacks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    g_array_set_clear_func(heap->findings, clear_finding);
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
    heap->complete = heap->gaps->len == 0;
}

/* No reader found a heap.  That is an empty one only if the process is sure to use glibc's malloc. */
static bool explain_absence(struct heap_model *heap, GError **error)
{
    const struct target *target = heap->target;
    const struct target_module *replacement = libc_malloc_replacement(target);
    if (replacement)
        return fail(error,
                    "%s: the process takes malloc from %s, and we find no heap of glibc's or libmcheck's, "
                    "the two that heapward reads; run the program on one of those",
                    target->name, replacement->path);
    if (!target->complete)
        return fail(error, "%s: no heap is left in this incomplete core; get a whole one (see ulimit -c)",
                    target->name);
    if (!glibc_is_unused(target))
        return fail(error,
                    "%s: found no heap of glibc 2.17 to 2.44 or of libmcheck; the process uses another "
                    "allocator or layout, or its allocator's records are destroyed",
                    target->name);
    heap->allocator = &glibc_allocator;
    heap->layout = g_strdup("unused");
    heap_add_note(heap, "The process never called glibc's malloc.");
    return true;
}

struct heap_model *heap_read(struct target *target, unsigned parts, GError **error)
{
    g_autoptr(Heap) heap = heap_new(target);
    enum outcome outcome = OUTCOME_ABSENT;
    for (size_t i = 0; i < G_N_ELEMENTS(readers) && outcome == OUTCOME_ABSENT; i++) {
        heap->allocator = readers[i].allocator;
        outcome = readers[i].read(heap, parts, error);
    }
    if (outcome == OUTCOME_FAILED || (outcome == OUTCOME_ABSENT && !explain_absence(heap, error)))
        return NULL;
    finish(heap);
    return g_steal_pointer(&heap);
}
