#include "libmcheck/process/faults.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/options/options.h"
#include "libmcheck/process/actions.h"
#include "libmcheck/process/masks.h"
#include "libmcheck/process/signal_stack.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/machine_fault.h"
#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

/* Reports the fault if it is ours.  Returns whether the instruction can now be run again. */
static NOINLINE bool report_guard_fault(const void *address, const ucontext_t *context)
{
    struct call call;
    if (!call_enter(&call, (struct caller){0}, MOMENT_FAULT))
        return false;
    bool ours = access_explain_fault(&call, address);
    call_leave(&call);
    if (!ours)
        return false;
    call.finding.access = machine_fault_is_write(context) ? ACCESS_WRITE : ACCESS_READ;
    report_finding(&call.finding, &(struct witness){.signal = context});

    call_enter(&call, (struct caller){0}, MOMENT_FAULT);
    bool lifted = access_lift(address);
    call_leave(&call);
    return lifted;
}

struct fatal_signal {
    const siginfo_t *info;
    ucontext_t *context;
};

/* Every fault that ends the process comes through here, with the registers and the heap as it left them. */
static void tell_crash(void *argument)
{
    const struct fatal_signal *signal = argument;
    journal_crash(signal->info, signal->context);
    actions_die_on_return(signal->info, signal->context);
}

static void crash(const siginfo_t *info, ucontext_t *context)
{
    signals_block_all(); /* no other handler may jump out of this one */
    signal_stack_call(tell_crash, &(struct fatal_signal){info, context});
}

static void on_crash_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (!actions_pass_on(info, context))
        crash(info, context);
}

static void on_segmentation_fault(int number, siginfo_t *info, void *context)
{
    bool by_an_instruction = info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR;
    if (by_an_instruction ? !report_guard_fault(info->si_addr, context) : !masks_defer_fault(info, context))
        on_crash_signal(number, info, context);
}

static bool is_inside_abort(const ucontext_t *context)
{
    struct stack_frame frames[4]; /* pthread_kill and its helper, raise, abort */
    unsigned count = stack_collect_signal(context, frames, COUNT_OF(frames));
    for (unsigned i = 0; i < count; i++)
        if (symbol_holds("abort", frames[i].address - 1))
            return true;
    return false;
}

/* When a handler returns to abort(), that restores the default action, out of our sight, and raises again. */
static void on_abort(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (!actions_pass_on(info, context) || is_inside_abort(context))
        crash(info, context);
}

static void tell_abort(void *caller)
{
    if (actions_uncover_default(SIGABRT))
        journal_abort(*(struct caller *)caller);
}

void faults_before_abort(struct caller caller)
{
    if (!journal_is_open())
        return;
    signal_mask mask = signals_block_all();
    signal_stack_call(tell_abort, &caller);
    signals_restore(mask);
}

void faults_start(void)
{
    static const int others[] = {SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};
    actions_watch(SIGSEGV, on_segmentation_fault);
    if (!options->journal[0])
        return;
    actions_watch(SIGABRT, on_abort);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        actions_watch(others[i], on_crash_signal);
    signal_stacks_start();
}
