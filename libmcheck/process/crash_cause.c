#include "libmcheck/process/crash_cause.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/format/crash.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/machine_context.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/bad_jump.h"

/* Under the report lock.  Of threads that fault together, the last speaks for the process. */
static struct {
    uint32_t
        thread; /* 0 if there is none.  Read without the lock, and relaxed: only that thread acts on it */
    struct caller at;
    const void *address;
    struct finding finding;
} kept;

/* `size` is between a byte and a page. */
static const void *read_if_readable(void *call, uint64_t address, size_t size)
{
    (void)call;
    enum { PROBE_SIZE = sizeof(uint64_t) };
    bool is_readable = address_is_readable(align_down(address, PROBE_SIZE)) &&
                       address_is_readable(align_down(address + size - 1, PROBE_SIZE));
    return is_readable ? (const void *)address : NULL;
}

static bool find_block(void *context, uint64_t address, struct crash_block *block)
{
    struct call *call = context;
    if (!access_explain(call, (const void *)address))
        return false;
    const struct block_record *found = &call->finding.block;
    *block = (struct crash_block){.record = *found};
    return found->state != BLOCK_NONE &&
           address + root.page_size - found->address < found->size + 2 * (uint64_t)root.page_size;
}

static NOINLINE struct crash_explanation explain(const siginfo_t *info, const ucontext_t *context)
{
    struct call call;
    if (!call_enter(&call, (struct caller){0}, MOMENT_FAULT))
        return (struct crash_explanation){0};
    uintptr_t link;
    struct caller at = machine_interrupted(context, &link);
    struct crash_state state = {
        .set = NATIVE_INSTRUCTIONS,
        .pc = at.ip,
        .stack_pointer = at.sp,
        .has_address = info->si_code != SI_KERNEL,
        .address = (uintptr_t)info->si_addr,
    };
    machine_number_registers(context, state.registers);
    uint8_t junk[FILL_SIZE];
    crash_junk_of(&root.patterns, root.level, junk);
    struct crash_explanation explanation =
        crash_explain(&state, &(struct crash_view){&call, read_if_readable, find_block, root.patterns.poison,
                                                   root.patterns.canary, junk, .has_links = false});
    call_leave(&call);
    return explanation;
}

static NOINLINE void keep(const struct crash_explanation *explanation, const siginfo_t *info,
                          const ucontext_t *context)
{
    struct caller caller;
    uintptr_t link;
    bool has_jumped = bad_jump_caller(info, context, &caller);
    uint32_t stack =
        has_jumped ? stack_capture(caller, report_depth()) : stack_capture_signal(context, report_depth());
    signal_mask mask = report_hold();
    crash_finding(explanation, &kept.finding);
    if (kept.finding.access == ACCESS_UNKNOWN && info->si_code != SI_KERNEL && !has_jumped)
        kept.finding.access = machine_fault_is_write(context) ? ACCESS_WRITE : ACCESS_READ;
    kept.finding.stack = stack;
    kept.address = info->si_addr;
    kept.at = machine_interrupted(context, &link);
    __atomic_store_n(&kept.thread, os_thread_id(), __ATOMIC_RELAXED);
    report_release(mask);
}

bool crash_cause_find(const siginfo_t *info, const ucontext_t *context)
{
    struct crash_explanation explanation = explain(info, context);
    if (crash_is_misuse(explanation.cause))
        keep(&explanation, info, context);
    return crash_is_misuse(explanation.cause);
}

bool crash_cause_is_kept(void)
{
    uint32_t thread = __atomic_load_n(&kept.thread, __ATOMIC_RELAXED);
    return thread != 0 && thread == os_thread_id();
}

bool crash_cause_is_at(const siginfo_t *info, const ucontext_t *context)
{
    uintptr_t link;
    struct caller at = machine_interrupted(context, &link);
    signal_mask mask = report_hold();
    bool is_at = crash_cause_is_kept() && kept.at.ip == at.ip && kept.at.sp == at.sp &&
                 (info->si_code <= 0 || info->si_addr == kept.address);
    report_release(mask);
    return is_at;
}

void crash_cause_report(void)
{
    signal_mask mask = report_hold();
    struct finding finding = kept.finding;
    bool is_kept = crash_cause_is_kept();
    if (is_kept)
        __atomic_store_n(&kept.thread, 0, __ATOMIC_RELAXED);
    report_release(mask);
    if (is_kept)
        report_fatal(&finding);
}
