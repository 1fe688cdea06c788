#include "libmcheck/process/faults.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/deep/experiment.h"
#include "libmcheck/format/crash.h"
#include "libmcheck/options/options.h"
#include "libmcheck/process/actions.h"
#include "libmcheck/process/crash_cause.h"
#include "libmcheck/process/masks.h"
#include "libmcheck/process/signal_stack.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/machine_context.h"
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
    enum access access = machine_fault_is_write(context) ? ACCESS_WRITE : ACCESS_READ;
    call.finding.access = (uint8_t)access;
    report_finding(&call.finding, &(struct witness){.signal = context});

    /* If the fault was in fetching the instruction, no page that we open would let it run. */
    uintptr_t link;
    if ((uintptr_t)address - machine_interrupted(context, &link).ip < LONGEST_INSTRUCTION)
        return false;
    call_enter(&call, (struct caller){0}, MOMENT_FAULT);
    bool lifted = access_lift(address, access);
    call_leave(&call);
    return lifted;
}

/* Where the program's handler returns to, if it was called for a fault that the heap explains.  Relaxed: all
 * threads store the same value. */
static uintptr_t explained_fault_return;

/* The handler may have jumped away long ago, so only the stack shows whether it is still running. */
static bool is_handling_explained_fault(struct caller caller)
{
    enum { FRAMES_SEARCHED = 32 };
    struct stack_frame frames[FRAMES_SEARCHED];
    unsigned count = crash_cause_is_kept() ? stack_collect(caller, frames, FRAMES_SEARCHED) : 0;
    for (unsigned i = 0; i < count; i++)
        if (frames[i].address == __atomic_load_n(&explained_fault_return, __ATOMIC_RELAXED))
            return true;
    return false;
}

/* A bus error that has an address is about a file, unless the address is that of a misaligned jump. */
static bool is_bad_access(const siginfo_t *info)
{
    if (info->si_signo == SIGBUS)
        return info->si_code == SI_KERNEL || info->si_code == BUS_ADRALN;
    return info->si_signo == SIGSEGV && info->si_code > 0;
}

struct fatal_signal {
    const siginfo_t *info;
    ucontext_t *context;
};

/* Every fault that ends the process comes through here, with the registers and the heap as it left them. */
static void tell_crash(void *argument)
{
    const struct fatal_signal *signal = argument;
    uintptr_t link;
    if (crash_cause_is_at(signal->info, signal->context) ||
        is_handling_explained_fault(machine_interrupted(signal->context, &link)) ||
        (is_bad_access(signal->info) && crash_cause_find(signal->info, signal->context)))
        crash_cause_report();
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

/* Runtimes and collectors fault on purpose, and often: on null pointers, and on pages that they protect. */
static bool may_be_routine(const siginfo_t *info)
{
    return info->si_code != SI_KERNEL && ((info->si_signo == SIGSEGV && info->si_code != SEGV_MAPERR) ||
                                          (uintptr_t)info->si_addr < NULL_REACH);
}

static NOINLINE bool pass_on_explained_fault(siginfo_t *info, ucontext_t *context)
{
    __atomic_store_n(&explained_fault_return, (uintptr_t)__builtin_return_address(0), __ATOMIC_RELAXED);
    return actions_pass_on(info, context);
}

static void on_memory_fault(int number, siginfo_t *info, void *context)
{
    if (unlikely(experiment_is_active) && experiment_takes_signal(info, context))
        return;
    bool on_a_page = info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR;
    if (number == SIGSEGV &&
        (on_a_page ? report_guard_fault(info->si_addr, context) : masks_defer_fault(info, context)))
        return;
    if (!is_bad_access(info) || may_be_routine(info) || !crash_cause_find(info, context)) {
        on_crash_signal(number, info, context);
        return;
    }
    actions_watch(SIGABRT, on_abort); /* one of the ways in which a handler gives up */
    if (!pass_on_explained_fault(info, context))
        crash(info, context);
}

static void tell_exit(void *caller)
{
    if (is_handling_explained_fault(*(struct caller *)caller))
        crash_cause_report();
}

static void tell_abort(void *caller)
{
    tell_exit(caller);
    if (actions_uncover_default(SIGABRT))
        journal_abort(*(struct caller *)caller);
}

static void tell_with_room(void (*tell)(void *), struct caller caller)
{
    signal_mask mask = signals_block_all();
    signal_stack_call(tell, &caller);
    signals_restore(mask);
}

void faults_before_exit(struct caller caller)
{
    if (crash_cause_is_kept())
        tell_with_room(tell_exit, caller);
}

void faults_before_abort(struct caller caller)
{
    if (journal_is_open() || crash_cause_is_kept())
        tell_with_room(tell_abort, caller);
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    if (!experiment_takes_signal(info, context))
        on_crash_signal(number, info, context);
}

void faults_start(void)
{
    static const int others[] = {SIGFPE, SIGILL, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};
    actions_watch(SIGSEGV, on_memory_fault);
    actions_watch(SIGBUS, on_memory_fault); /* on x86-64, for a wild pointer in rbp */
    if (!options->journal[0] && !experiment_is_active)
        return;
    actions_watch(SIGABRT, on_abort);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        actions_watch(others[i], on_crash_signal);
    if (experiment_is_active)
        actions_watch(SIGTRAP, on_trap);
    signal_stacks_start();
}
