/* The tcmalloc reader's steps, in order. */
#include "cli/heaps/tcmalloc/state.h"
#include "cli/heaps/tcmalloc/tcmalloc.h"

enum { STAND_IN_REACH = 256 };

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

/* Without the module's file, the type's name is not there to compare; but no program makes objects of a class
 * of the library's. */
static bool is_table_of_stand_in(const struct tcmalloc *tcmalloc, uint64_t table)
{
    static const char wanted[] = "15MallocExtension";
    const struct target *target = tcmalloc->target;
    uint64_t type = word_at(target, table - sizeof(uint64_t));
    const char *name = target_string(target, word_at(target, type + sizeof(uint64_t)), sizeof wanted);
    if (name)
        return g_str_equal(name, wanted);
    return !tcmalloc->module->file && !tcmalloc->module->is_executable;
}

/* Before 2.16, tcmalloc starts with a stand-in for its MallocExtension, and drops the pointer to it.  That
 * is its own memory, and no leak of the program's.  It is among the first blocks of its span. */
static void hide_stand_in(struct tcmalloc *tcmalloc)
{
    for (guint i = 0; i < tcmalloc->slabs.table->len; i++) {
        const struct slab *span = slabs_get(&tcmalloc->slabs, i);
        if (span->use != SLAB_SMALL || span->slot_size != sizeof(uint64_t))
            continue;
        const uint64_t *words = record_at(tcmalloc->target, span->start, span->end - span->start);
        uint8_t *places = slab_places(&tcmalloc->slabs, span);
        for (uint32_t slot = 0; slot < MIN(span->slot_count, STAND_IN_REACH); slot++) {
            if (places[slot] == PLACE_LIVE && words[slot] >= tcmalloc->module->start &&
                words[slot] < tcmalloc->module->end && is_table_of_stand_in(tcmalloc, words[slot])) {
                places[slot] = PLACE_INTERNAL;
                return;
            }
        }
    }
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
    hide_stand_in(tcmalloc);
    slabs_book(&tcmalloc->slabs, heap, parts);
    tcmalloc_book_metadata(tcmalloc);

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
