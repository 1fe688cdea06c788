#include "libmcheck/process/faults.h"

#include "libmcheck/heap/access.h"
#include "libmcheck/process/masks.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/machine_fault.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/signals.h"
#include "libmcheck/rt/unwind/symbol.h"

static struct lock action_lock;
static struct sigaction programs_action;

static void on_fault(int number, siginfo_t *info, void *context);

static int libc_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    static void *cache;
    __typeof__(&sigaction) function = symbol_next_cached("sigaction", &cache);
    return function(number, action, previous);
}

void faults_lock(void)
{
    lock(&action_lock, RANK_SIGNALS);
}

void faults_unlock(void)
{
    unlock(&action_lock, RANK_SIGNALS);
}

/* Our handler runs with the program's mask and on the program's choice of stack.  Under the lock. */
static int install(const struct sigaction *wanted)
{
    struct sigaction ours = *wanted;
    /* Being ignored is inherited across exec, which a handler cannot imitate. */
    if (wanted->sa_handler != SIG_IGN) {
        ours.sa_sigaction = on_fault;
        ours.sa_flags = (wanted->sa_flags & (int)~SA_RESETHAND) | SA_SIGINFO;
    }
    if (wanted->sa_handler == SIG_DFL)
        ours.sa_flags |= SA_ONSTACK; /* Go's runtime insists on it in any handler that it finds */
    int result = libc_sigaction(SIGSEGV, &ours, NULL);
    /* A program that asked the kernel itself may be putting our own handler back. */
    if (result == 0 && wanted->sa_sigaction != on_fault)
        programs_action = *wanted;
    return result;
}

/* What the program believes the action to be, and perhaps a new one. */
static int exchange(const struct sigaction *wanted, struct sigaction *previous)
{
    signal_mask mask = signals_block_all();
    faults_lock();
    int result = libc_sigaction(SIGSEGV, NULL, previous);
    /* It is not ours at first, nor after a call that went straight to the kernel or to libc. */
    if (previous->sa_sigaction == on_fault)
        *previous = programs_action;
    /* The child of vfork has actions of its own, but shares this memory. */
    if (wanted)
        result = process_owns_its_memory() ? install(wanted) : libc_sigaction(SIGSEGV, wanted, NULL);
    faults_unlock();
    signals_restore(mask);
    return result;
}

void faults_start(void)
{
    struct sigaction current, replaced;
    exchange(NULL, &current);
    exchange(&current, &replaced);
}

static int set_other_action(int number, const struct sigaction *action, struct sigaction *previous)
{
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    masks_hide_fault(&wanted.sa_mask);
    int result = libc_sigaction(number, action ? &wanted : NULL, previous);
    if (result == 0 && previous)
        masks_show_fault(&previous->sa_mask);
    return result;
}

int faults_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    if (number != SIGSEGV)
        return set_other_action(number, action, previous);
    process_start();
    /* Copied outside the lock, where a bad pointer is an ordinary fault; the two may also be one. */
    struct sigaction wanted = action ? *action : (struct sigaction){0}, replaced;
    int result = exchange(action ? &wanted : NULL, &replaced);
    if (result == 0 && previous)
        *previous = replaced;
    return result;
}

static void pass_on(siginfo_t *info, ucontext_t *context)
{
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    signal_mask mask = signals_block_all();
    faults_lock();
    struct sigaction action = programs_action;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        programs_action.sa_handler = SIG_DFL;
    faults_unlock();
    signals_restore(mask);

    if (action.sa_handler == SIG_DFL) {
        /* It comes again when we return, with the same details and registers, and ends the process. */
        journal_crash(SIGSEGV, context);
        libc_sigaction(SIGSEGV, &by_default, NULL);
        if (info->si_code <= 0)
            KERNEL(rt_tgsigqueueinfo, os_process_id(), os_thread_id(), SIGSEGV, info);
    } else if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(SIGSEGV, info, context);
    } else if (action.sa_handler != SIG_IGN) {
        action.sa_handler(SIGSEGV);
    }
}

/* Reports the fault if it is ours.  Returns whether the instruction can now be run again. */
static NOINLINE bool take(const void *address, const ucontext_t *context)
{
    struct call call;
    call_begin(&call, (struct caller){0}, current_thread, MOMENT_FAULT);
    if (!call_enter(&call))
        return false;
    bool ours = access_explain_fault(&call, address);
    call_leave(&call);
    if (!ours)
        return false;
    call.finding.access = machine_fault_is_write(context) ? ACCESS_WRITE : ACCESS_READ;
    report_finding(&call.finding, &(struct witness){.signal = context});

    call_enter(&call);
    bool lifted = access_lift(address);
    call_leave(&call);
    return lifted;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number;
    bool by_an_instruction = info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR;
    if (by_an_instruction ? !take(info->si_addr, context) : !masks_defer_fault(info, context))
        pass_on(info, context);
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)info;
    journal_crash(number, context);
    KERNEL(tgkill, os_process_id(), os_thread_id(), number);
}

void faults_journal_crashes(void)
{
    static const int signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP}; /* pass_on sees to SIGSEGV */
    static const struct sigaction once = {.sa_sigaction = on_crash,
                                          .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction current;
        if (libc_sigaction(signals[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
            libc_sigaction(signals[i], &once, NULL);
    }
}
