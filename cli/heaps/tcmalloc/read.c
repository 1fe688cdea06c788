/* The tcmalloc reader's steps, in order. */
#include "cli/heaps/tcmalloc/state.h"
#include "cli/heaps/tcmalloc/tcmalloc.h"

const struct allocator tcmalloc_allocator = {
    .name = "tcmalloc",
    .caches = "thread and transfer caches",
    .trim = "MallocExtension_ReleaseFreeMemory()",
    .blind_spot = "Under tcmalloc, only a write to the first word of a freed block leaves a trace.",
};

static enum outcome refuse(const struct tcmalloc *tcmalloc, const char *reason, GError **error)
{
    if (!tcmalloc->target->complete && tcmalloc->target->machine == MACHINE_X86_64) {
        tcmalloc->heap->layout = g_strdup("layout unknown");
        note_missing_records(tcmalloc->heap);
        return OUTCOME_READ;
    }
    fail(error,
         "%s: the process uses the tcmalloc in %s, but %s; heapward reads that of gperftools 2.7 to 2.18, on "
         "x86-64",
         tcmalloc->target->name, tcmalloc->module->path, reason);
    return OUTCOME_FAILED;
}

static enum outcome read_heap(struct tcmalloc *tcmalloc, unsigned parts, GError **error)
{
    struct heap_model *heap = tcmalloc->heap;
    if (!tcmalloc_find_classes(tcmalloc))
        return OUTCOME_ABSENT;
    if (tcmalloc->target->machine != MACHINE_X86_64)
        return refuse(tcmalloc, "on another machine", error);
    if (!tcmalloc_find_central_lists(tcmalloc))
        return refuse(tcmalloc, "its central lists have a layout that we do not know", error);
    if (!tcmalloc_find_page_map(tcmalloc))
        return refuse(tcmalloc, "its page map is not one that we know", error);
    tcmalloc_find_caches(tcmalloc);
    if (tcmalloc->caches->len == 0)
        return refuse(tcmalloc, "its thread caches have a layout that we do not know", error);

    activity_init(&tcmalloc->activity, tcmalloc->target, tcmalloc->module);
    tcmalloc_read_spans(tcmalloc);
    tcmalloc_follow_lists(tcmalloc);
    tcmalloc_hide_stand_in(tcmalloc);
    slabs_book(&tcmalloc->slabs, heap, parts);
    slabs_list_in_flight(&tcmalloc->slabs, heap, &tcmalloc->activity);
    activity_place_crash(&tcmalloc->activity, heap);
    tcmalloc_book_metadata(tcmalloc);
    if (parts & HEAP_BLOCKS)
        tcmalloc_own_profiler_tables(tcmalloc);

    heap->fills.link_size[PLACE_FREE] = sizeof(uint64_t);
    heap->fills.link_size[PLACE_TCACHE] = sizeof(uint64_t);
    heap->fills.link_size[PLACE_CACHED] = sizeof(uint64_t);

    /* It has no arenas: all threads share one heap. */
    struct heap_arena arena = {.address = tcmalloc->central_address, .threads = heap->threads->len};
    g_array_append_val(heap->arenas, arena);
    heap->layout = g_strdup_printf("gperftools, pages of %u KiB, %u classes",
                                   1U << tcmalloc->page_map.page_shift >> 10, tcmalloc->classes.count - 1);
    return OUTCOME_READ;
}

enum outcome tcmalloc_read(struct heap_model *heap, unsigned parts, GError **error)
{
    g_autoptr(GArray) caches = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) leaves = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct tcmalloc tcmalloc = {.heap = heap, .target = heap->target, .caches = caches, .leaves = leaves};
    slabs_init(&tcmalloc.slabs);
    enum outcome outcome = read_heap(&tcmalloc, parts, error);
    activity_clear(&tcmalloc.activity);
    slabs_clear(&tcmalloc.slabs);
    return outcome;
}
