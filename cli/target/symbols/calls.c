/* The calls in progress on a thread's stack. */
#include "cli/target/symbols/debug_session.h"

#include "cli/base/exhaustion.h"

enum { MAX_CALLS = 4096 };

struct walk {
    const struct core *core;
    GArray *calls;
};

/* Whether the caller's frame is above the callee's, on one stack.  It is not when a signal handler runs on an
 * alternate stack. */
static bool is_further_up(const struct target *target, const struct call *callee, const struct call *caller)
{
    return caller->stack_start > callee->stack_start &&
           target_segment_at(target, caller->stack_start) == target_segment_at(target, callee->stack_start);
}

/* Where a module's file is missing libdw follows the frame pointer, which may hold anything. */
static bool is_plausible_caller(const struct target *target, const struct call *callee,
                                const struct call *caller)
{
    const struct target_module *module = target_module_at(target, callee->pc);
    bool is_repeat = caller->pc == callee->pc && caller->stack_start == callee->stack_start;
    return (caller->was_interrupted || target_may_be_code(target, caller->pc)) && !is_repeat &&
           ((module && module->file) || is_further_up(target, callee, caller));
}

/* libdw forgets a register that a function did not have to save.  It is then as it was in the callee. */
static void read_preserved(const struct walk *walk, Dwfl_Frame *frame, struct call *call)
{
    const uint8_t *numbers = walk->core->architecture->preserved;
    for (size_t i = 0; i < PRESERVED_REGISTERS && numbers[i] != 0; i++)
        if (dwfl_frame_reg(frame, numbers[i], &call->preserved[i]) != 0 && walk->calls->len > 0)
            call->preserved[i] = g_array_index(walk->calls, struct call, walk->calls->len - 1).preserved[i];
}

static int add_call(Dwfl_Frame *frame, void *argument)
{
    struct walk *walk = argument;
    const struct target *target = &walk->core->target;
    struct call call = {0};
    bool is_exact;
    if (!dwfl_frame_pc(frame, &call.pc, &is_exact))
        return DWARF_CB_ABORT;
    if (!is_exact)
        call.pc--;
    if (dwfl_frame_reg(frame, walk->core->architecture->dwarf_stack_pointer, &call.stack_start) != 0)
        call.stack_start = 0;
    call.stack_end = call.stack_start;
    call.was_interrupted = is_exact;
    read_preserved(walk, frame, &call);

    if (walk->calls->len) {
        struct call *callee = &g_array_index(walk->calls, struct call, walk->calls->len - 1);
        if (!is_plausible_caller(target, callee, &call))
            return DWARF_CB_ABORT;
        if (is_further_up(target, callee, &call))
            callee->stack_end = call.stack_start;
    }
    g_array_append_val(walk->calls, call);
    return walk->calls->len < MAX_CALLS ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static GArray *unwind(const struct core *core, const struct thread *thread)
{
    struct walk walk = {core, g_array_new(false, false, sizeof(struct call))};
    Dwfl *dwfl = debug_session_of(core);
    if (dwfl)
        dwfl_getthread_frames(dwfl, (pid_t)(thread - core->target.threads) + 1, add_call, &walk);
    check_memory();
    /* After a call through a bad pointer, the unwinding started from the caller. */
    if (walk.calls->len == 0 || !target_may_be_code(&core->target, thread->pc)) {
        struct call innermost = {thread->pc, thread->stack_pointer, thread->stack_pointer,
                                 .was_interrupted = true};
        if (walk.calls->len > 0 &&
            !target_may_be_code(&core->target, g_array_index(walk.calls, struct call, 0).pc))
            g_array_set_size(walk.calls, 0);
        g_array_prepend_val(walk.calls, innermost);
    }
    return walk.calls;
}

const struct call *target_calls(const struct target *target, const struct thread *thread, size_t *count)
{
    GHashTable *known = core_of(target)->caches->calls;
    GArray *calls = g_hash_table_lookup(known, thread);
    if (!calls) {
        calls = unwind(core_of(target), thread);
        g_hash_table_insert(known, (void *)thread, calls);
    }
    *count = calls->len;
    return &g_array_index(calls, struct call, 0);
}

const struct thread *target_stack_owner(const struct target *target, uint64_t address)
{
    const struct segment *segment = target_segment_at(target, address);
    const struct thread *owner = NULL;
    for (size_t i = 0; segment && i < target->thread_count; i++) {
        const struct thread *thread = &target->threads[i];
        if (thread->stack_pointer >= segment->start && thread->stack_pointer <= address &&
            (!owner || thread->stack_pointer > owner->stack_pointer))
            owner = thread;
    }
    return owner;
}
