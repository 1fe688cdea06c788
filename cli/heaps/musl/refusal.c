/* musl prints nothing when it is given a bad pointer, and the heap is left unchanged.  It looks for the
 * block's group by the offset in the block's header, and then either faults on what should have been a
 * pointer to the group's record, or fails a check and halts.  Only the registers still tell of the block. */
#include <signal.h>

#include "cli/heaps/musl/state.h"

enum {
    HALT_INSTRUCTION = 0xf4,
    HALT_AFTER_FAULT = 6, /* the bytes of a comparison and of a jump over the halt */
    FIRST_ARGUMENT = 14,  /* in the kernel's user_regs_struct */
};

static bool is_halt(const struct target *target, uint64_t address)
{
    const uint8_t *code = target_bytes(target, address, 1);
    return code && *code == HALT_INSTRUCTION;
}

static bool is_in_register(const struct thread *thread, uint64_t value)
{
    for (size_t i = 0; i <= FIRST_ARGUMENT; i++)
        if (thread->registers[i] == value)
            return true;
    return false;
}

/* The kind of misuse, if the registers show that the thread was looking `pointer` up. */
static enum finding_kind judge(const struct target *target, const struct thread *thread, uint64_t pointer)
{
    struct block_header header;
    uint64_t record;
    if (pointer % MUSL_UNIT != 0 || !target_read(target, pointer - sizeof header, &header, sizeof header))
        return FINDING_NONE;
    uint64_t group = pointer - (header.offset + UINT64_C(1)) * MUSL_UNIT;
    if (!is_in_register(thread, group) || !target_word(target, group, &record) ||
        !is_in_register(thread, record))
        return FINDING_NONE;
    if (header.tag == TAG_FREED && header.offset == 0)
        return FINDING_DOUBLE_FREE;
    return word_at(target, record + offsetof(struct group_record, group)) != group ? FINDING_BAD_FREE
                                                                                   : FINDING_NONE;
}

/* Whether the fault was at the place where musl would look for the group of `pointer`.  It works that out in
 * 32 bits. */
static bool faulted_at_group(const struct target *target, uint64_t pointer)
{
    struct {
        uint32_t offset;
        struct block_header header;
    } far;
    if (!target->signal.has_address || pointer % MUSL_UNIT != 0 ||
        !target_read(target, pointer - sizeof far, &far, sizeof far))
        return false;
    uint32_t offset = far.header.is_far ? far.offset : far.header.offset;
    return target->signal.address == pointer - (uint64_t)(int32_t)(offset * MUSL_UNIT) - MUSL_UNIT;
}

/* The kind of misuse that the thread died of, and the pointer.  The argument's register may have been reused
 * for the group's address. */
static enum finding_kind find_refused(const struct musl *musl, uint64_t *pointer)
{
    const struct target *target = musl->target;
    const struct thread *thread = target->threads;
    for (size_t i = 0; i <= FIRST_ARGUMENT; i++) {
        *pointer = thread->registers[i];
        /* An offset of 0 is no evidence: any loop that runs downwards through zeros ends that way. */
        if (*pointer != target->signal.address + MUSL_UNIT && faulted_at_group(target, *pointer))
            return FINDING_BAD_FREE;
    }
    if (!is_halt(target, thread->pc) && !is_halt(target, thread->pc + HALT_AFTER_FAULT))
        return FINDING_NONE;
    /* musl halts for other reasons too, such as a smashed stack. */
    musl->heap->crash.is_in_allocator = musl->heap->findings->len > 0;
    *pointer = thread->registers[FIRST_ARGUMENT];
    enum finding_kind kind = judge(target, thread, *pointer);
    return kind != FINDING_NONE ? kind : judge(target, thread, *pointer += MUSL_UNIT);
}

void musl_explain_refusal(const struct musl *musl)
{
    const struct target *target = musl->target;
    const struct thread *thread = target->threads;
    if (target->signal.number != SIGSEGV || target->signal.code <= 0 || target->thread_count == 0 ||
        thread->general_count <= FIRST_ARGUMENT || target_module_at(target, thread->pc) != musl->module)
        return;

    uint64_t pointer;
    enum finding_kind kind = find_refused(musl, &pointer);
    musl->heap->crash.is_in_allocator |= kind != FINDING_NONE;
    /* A good pointer looks bad once its header has been overwritten. */
    if (kind == FINDING_NONE || (kind == FINDING_BAD_FREE && musl->heap->findings->len > 0))
        return;
    const char *detail = kind == FINDING_DOUBLE_FREE
                             ? "musl stopped when it was given this block, which is already free."
                             : "musl stopped when it was given this address, at which no block starts.";
    struct heap_finding finding = {
        {(uint8_t)kind, .thread = (uint32_t)thread->id, .address = pointer, .count = 1},
        .recorded = true,
        .at_crash = true,
        .detail = g_strdup(detail)};
    g_array_prepend_val(musl->heap->findings, finding);
}
