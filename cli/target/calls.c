/* The calls in progress on a thread's stack. */
#include "cli/target/debug_session.h"

enum { MAX_CALLS = 4096 };

struct walk {
    const struct core *core;
    GArray *calls;
};

/* Where a module's file is missing libdw follows frame pointers, which may be anything. */
static bool may_be_code(const struct target *target, uint64_t address)
{
    const struct segment *segment = target_segment_at(target, address);
    if (!segment || (segment->permissions & PERMIT_EXECUTE))
        return segment != NULL;
    /* gcore does not say how the mappings that it left out were protected. */
    return !segment->present && !(segment->permissions & PERMIT_WRITE) && target_module_at(target, address);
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

    if (walk->calls->len) {
        struct call *callee = &g_array_index(walk->calls, struct call, walk->calls->len - 1);
        if (!may_be_code(target, call.pc) ||
            (call.pc == callee->pc && call.stack_start == callee->stack_start))
            return DWARF_CB_ABORT;
        /* A signal handler may be on a stack of its own. */
        if (call.stack_start > callee->stack_start &&
            target_segment_at(target, call.stack_start) == target_segment_at(target, callee->stack_start))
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
    if (walk.calls->len == 0) {
        struct call innermost = {thread->pc, thread->stack_pointer, thread->stack_pointer};
        g_array_append_val(walk.calls, innermost);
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
