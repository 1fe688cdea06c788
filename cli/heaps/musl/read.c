/* The musl reader's steps, in order. */
#include <signal.h>

#include "cli/heaps/musl/musl.h"
#include "cli/heaps/musl/state.h"

enum { HALT_INSTRUCTION = 0xf4, FIRST_ARGUMENT = 14 };

const struct allocator musl_allocator = {
    .name = "musl",
    .caches = "caches, of which musl has none",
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

/* musl stops at a failed check with a privileged instruction.  A second free() of a block fails before it
 * changes anything, while the pointer is still its argument. */
static void explain_halt(const struct musl *musl)
{
    const struct target *target = musl->target;
    const struct thread *thread = target->threads;
    if (target->signal.number != SIGSEGV || target->signal.code != SI_KERNEL || target->thread_count == 0 ||
        thread->general_count <= FIRST_ARGUMENT || target_module_at(target, thread->pc) != musl->module)
        return;
    const uint8_t *instruction = target_bytes(target, thread->pc, 1);
    uint64_t pointer = thread->registers[FIRST_ARGUMENT];
    struct block_header header;
    if ((instruction && *instruction != HALT_INSTRUCTION) || pointer % MUSL_UNIT != 0 ||
        !target_read(target, pointer - sizeof header, &header, sizeof header) || header.tag != TAG_FREED ||
        header.offset != 0)
        return;
    struct finding finding = {FINDING_DOUBLE_FREE, .thread = (uint32_t)thread->id, .address = pointer,
                              .count = 1};
    heap_add_finding(musl->heap, &finding, true, "musl stopped when it was given this block, which is free.");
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
    explain_halt(musl);
    musl_read_records(musl);
    musl_walk(musl);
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
