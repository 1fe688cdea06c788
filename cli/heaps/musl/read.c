/* The musl reader's steps, in order. */

#include "cli/heaps/musl/musl.h"
#include "cli/heaps/musl/state.h"

const struct allocator musl_allocator = {
    .name = "musl",
    .caches = "caches (musl has none)",
    .blind_spot = "Under musl, a write to a freed block leaves no trace.",
};

/* The allocator's variables and each of its areas start with the same random number. */
static bool is_first_area(const struct target *target, uint64_t variable, uint64_t word, void *found)
{
    if (word == 0 || word % MUSL_PAGE != 0)
        return false;
    uint64_t address = variable - offsetof(struct musl_context, first_area);
    const struct musl_context *context = RECORD_AT(target, struct musl_context, address);
    if (!context || context->initialized != 1 || context->secret == 0 ||
        word_at(target, word) != context->secret)
        return false;
    *(uint64_t *)found = address;
    return true;
}

static enum outcome read_heap(struct musl *musl, GError **error)
{
    const struct target *target = musl->target;
    for (size_t i = 0; i < target->module_count && !musl->module; i++)
        if (libc_search_data(target, &target->modules[i], is_first_area, &musl->context))
            musl->module = &target->modules[i];
    if (!musl->module)
        return OUTCOME_ABSENT;
    uint64_t first_area = word_at(target, musl->context + offsetof(struct musl_context, first_area));
    if (target->machine != MACHINE_X86_64 ||
        (uint32_t)word_at(target, first_area + offsetof(struct record_area, record_count)) !=
            RECORDS_PER_AREA) {
        fail(
            error,
            "%s: the process uses musl's mallocng, with a layout that we do not know; heapward reads that of "
            "musl 1.2.1 to 1.2.6, on x86-64",
            target->name);
        return OUTCOME_FAILED;
    }

    activity_init(&musl->activity, target, musl->module);

    musl_read_records(musl);
    musl_walk(musl);
    musl_explain_refusal(musl);
    heap_add_owned(musl->heap, musl->context, musl->context + MUSL_CONTEXT_SIZE);

    /* It has no arenas: all threads share one heap. */
    struct heap_arena arena = {.address = musl->context, .threads = target->thread_count};
    g_array_append_val(musl->heap->arenas, arena);
    musl->heap->layout = g_strdup("mallocng");
    return OUTCOME_READ;
}

enum outcome musl_read(struct heap_model *heap, unsigned parts, GError **error)
{
    /* A process has one C library. */
    if (libc_module(heap->target))
        return OUTCOME_ABSENT;
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    struct musl musl = {.heap = heap, .target = heap->target, .parts = parts, .groups = groups};
    enum outcome outcome = read_heap(&musl, error);
    activity_clear(&musl.activity);
    return outcome;
}
