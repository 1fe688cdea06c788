#include "cli/heaps/slabs/threads.h"

#include <linux/futex.h>
#include <signal.h>

#include "cli/heaps/slabs/records.h"

enum {
    TLS_REACH = 1 << 20, /* how far below the thread pointer a variable may be */
    RED_ZONE = 128,
    INNERMOST_FRAMES = 1024, /* bytes of stack that hold the allocator's own frames */
    STACK_FAULT_REACH = 64 << 10,
    FRAMES_OF_A_WHOLE_STACK = 3,
    RECORDS_CHANGED_AT_ONCE = 4,
};

/* In the kernel's user_regs_struct. */
enum { SECOND_ARGUMENT = 13, SYSTEM_CALL_NUMBER = 15 };

/* The numbers of x86-64, whichever machine we run on. */
enum {
    CALL_MMAP = 9,
    CALL_MPROTECT = 10,
    CALL_MUNMAP = 11,
    CALL_BRK = 12,
    CALL_SCHED_YIELD = 24,
    CALL_MREMAP = 25,
    CALL_MADVISE = 28,
    CALL_PRCTL = 157,
    CALL_FUTEX = 202,
    CALL_CLOCK_GETTIME = 228,
    CALL_GETCPU = 309,
};

/* Whether the thread is in a system call that no allocator makes while it changes its records. */
static bool is_resting(const struct thread *thread)
{
    if (thread->general_count <= SYSTEM_CALL_NUMBER || (int64_t)thread->registers[SYSTEM_CALL_NUMBER] < 0)
        return false;
    switch (thread->registers[SYSTEM_CALL_NUMBER]) {
    case CALL_FUTEX:
        /* Condition variables, semaphores and joins wait this way; locks do not. */
        return ((int)thread->registers[SECOND_ARGUMENT] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    case CALL_MMAP:
    case CALL_MPROTECT:
    case CALL_MUNMAP:
    case CALL_BRK:
    case CALL_SCHED_YIELD:
    case CALL_MREMAP:
    case CALL_MADVISE:
    case CALL_PRCTL:
    case CALL_CLOCK_GETTIME:
    case CALL_GETCPU:
        return false;
    default:
        return true;
    }
}

/* A thread that faults in the allocator has met damage, which is no excuse, unless it ran out of stack. */
static bool met_damage(const struct target *target, const struct thread *thread)
{
    const struct fatal_signal *signal = &target->signal;
    if (thread != target->threads || signal->code <= 0 ||
        (signal->number != SIGSEGV && signal->number != SIGBUS))
        return false;
    return !signal->has_address ||
           signal->address - (thread->stack_pointer - STACK_FAULT_REACH) > 2 * STACK_FAULT_REACH;
}

static bool may_be_inside(const struct activity *activity, const struct thread *thread)
{
    const struct target *target = activity->target;
    if (is_resting(thread) || met_damage(target, thread))
        return false;
    const struct target_module *innermost = target_module_at(target, thread->pc);
    if (activity->module->is_executable || innermost == activity->module || (innermost && !innermost->file))
        return true;
    size_t count;
    const struct call *calls = target_calls(target, thread, &count);
    for (size_t i = 0; i < count; i++)
        if (target_module_at(target, calls[i].pc) == activity->module)
            return true;
    return count < FRAMES_OF_A_WHOLE_STACK;
}

void activity_init(struct activity *activity, const struct target *target, const struct target_module *module)
{
    *activity = (struct activity){target, module, .inside = g_new(bool, target->thread_count)};
    for (size_t i = 0; i < target->thread_count; i++) {
        activity->inside[i] = may_be_inside(activity, &target->threads[i]);
        activity->inside_count += activity->inside[i];
    }
}

void activity_clear(struct activity *activity)
{
    g_free(activity->inside);
    g_clear_pointer(&activity->held, g_array_unref);
}

/* Whether the threads inside can account for one more record that is out of step.  Each changes only a few
 * at a time. */
static bool take_excuse(struct activity *activity)
{
    return activity->target->thread_count == 0 ||
           activity->excuses_given++ < RECORDS_CHANGED_AT_ONCE * activity->inside_count;
}

void activity_lose_record(struct activity *activity, struct heap_model *heap, uint64_t address,
                          bool is_in_core, uint16_t arena, const char *structure, const char *problem)
{
    if (!is_in_core && !heap->target->complete) {
        note_missing_records(heap);
    } else if (is_in_core && take_excuse(activity)) {
        note_half_done(heap);
    } else {
        report_bad_record(heap, address, arena, structure, problem);
        heap_add_gap(heap, "The blocks of a damaged %s are left out.", structure);
    }
}

/* Each word is a range of one byte, for range_overlapping(). */
static void hold(GArray *held, uint64_t word)
{
    if (word != 0 && word < ADDRESS_LIMIT)
        g_array_append_vals(held, &(struct range){word, word + 1}, 1);
}

static GArray *gather_held_words(const struct activity *activity)
{
    const struct target *target = activity->target;
    GArray *held = g_array_new(FALSE, FALSE, sizeof(struct range));
    for (size_t i = 0; i < target->thread_count; i++) {
        const struct thread *thread = &target->threads[i];
        if (!activity->inside[i])
            continue;
        for (size_t n = 0; n < thread->register_count; n++)
            hold(held, thread->registers[n]);
        for (uint64_t offset = 0; offset < RED_ZONE + INNERMOST_FRAMES; offset += sizeof(uint64_t))
            hold(held, word_at(target, thread->stack_pointer - RED_ZONE + offset));
    }
    g_array_sort(held, compare_starts);
    return held;
}

bool activity_touches(struct activity *activity, uint64_t start, uint64_t end)
{
    if (activity->target->thread_count == 0)
        return true;
    if (!activity->held)
        activity->held = gather_held_words(activity);
    return range_overlapping(activity->held, sizeof(struct range), start, end + 1) != NULL;
}

void activity_place_crash(const struct activity *activity, struct heap_model *heap)
{
    heap->crash.is_in_allocator =
        heap->crash.has_fault && !activity->module->is_executable &&
        target_module_at(heap->target, heap->crash.fault.state.pc) == activity->module;
}

uint64_t find_thread_local(const struct target *target, word_test *test, void *context)
{
    uint64_t nearest = TLS_REACH;
    for (size_t i = 0; i < MIN(target->thread_count, THREADS_SEARCHED); i++) {
        uint64_t top = target->threads[i].thread_pointer;
        const struct segment *segment = target_segment_at(target, top - 1);
        uint64_t size = segment ? MIN(nearest, top - segment->start) : 0;
        const uint64_t *words = size % sizeof *words == 0 ? record_at(target, top - size, size) : NULL;
        for (uint64_t offset = sizeof *words; words && offset <= size && offset < nearest;
             offset += sizeof *words) {
            uint64_t word = words[(size - offset) / sizeof *words];
            if (word != 0 && test(target, top - offset, word, context))
                nearest = offset;
        }
    }
    return nearest < TLS_REACH ? nearest : 0;
}
