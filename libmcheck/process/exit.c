#include "libmcheck/process/exit.h"

#include "libmcheck/deep/experiment.h"
#include "libmcheck/leaks/check.h"
#include "libmcheck/leaks/roots.h"
#include "libmcheck/options/options.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/process/actions.h"
#include "libmcheck/process/checks.h"
#include "libmcheck/process/faults.h"
#include "libmcheck/process/self.h"
#include "libmcheck/process/signal_stack.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/log.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/signals.h"
#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_WAIT_SECONDS = 30 };

/* These flags hold a process ID rather than "true", so that a forked child finds them unset.  Their atomics
 * are relaxed, since they publish no other data. */
static uint32_t checking_process, checked_process;
static _Thread_local bool is_checking;
static uint32_t unchecked_before_exec; /* the process that started with this program, until its first exec */
static int quick_status = EXIT_FAILURE;

/* Whether the calling thread is in a signal handler that interrupted malloc or the like. */
static bool interrupted_the_allocator(void)
{
    struct call call;
    if (!call_enter(&call, (struct caller){0}, MOMENT_EXIT))
        return true;
    call_leave(&call);
    return false;
}

/* True for the first thread that ends the process.  Any other waits here until the first has done the checks,
 * since by exiting it would cut them short. */
static bool claim_last_checks(void)
{
    uint32_t process = os_process_id();
    if (__atomic_exchange_n(&checking_process, process, __ATOMIC_RELAXED) != process)
        return true;
    if (is_checking || interrupted_the_allocator())
        return false;
    for (unsigned naps = 0; naps < LONGEST_WAIT_SECONDS * NAPS_PER_SECOND &&
                            __atomic_load_n(&checked_process, __ATOMIC_RELAXED) != process;
         naps++)
        os_nap();
    return false;
}

struct ending {
    struct caller caller;
    const ucontext_t *interrupted; /* by a signal, or NULL */
    bool is_abrupt;                /* not by exit */
};

/* The check of the heap leaves blocks' addresses below our frame.  On a signal stack, which is scanned whole,
 * they would hide leaks. */
static NOINLINE void wipe_dead_frames(void)
{
    char frames[LAST_CHECKS_STACK_USE];
    memset(frames, 0, sizeof frames);
    __asm__ volatile("" : : "r"(frames) : "memory");
}

static void check_heap_and_leaks(void *argument)
{
    const struct ending *ending = argument;
    if (settings.full_checks && interrupted_the_allocator())
        journal_last_check(JOURNAL_HEAP_CHECK, "a signal handler interrupted the allocator");
    else if (settings.full_checks)
        check_heap(ending->caller, MOMENT_EXIT);
    if (!options->detect_leaks)
        return;
    if (ending->is_abrupt)
        wipe_dead_frames();
    leaks_check_at_end(ending->interrupted, ending->is_abrupt);
}

/* No signal may cut the checks short, or change an end that would have come already without them.  The child
 * of vfork has no heap of its own to check. */
static void run_last_checks(struct ending ending)
{
    faults_before_exit(ending.caller);
    if (!(settings.full_checks || options->detect_leaks) || !process_owns_its_memory())
        return;
    signal_mask mask = signals_block_all();
    if (claim_last_checks()) {
        is_checking = true;
        signal_stack_call(check_heap_and_leaks, &ending);
        __atomic_store_n(&checked_process, os_process_id(), __ATOMIC_RELAXED);
    }
    if (!ending.is_abrupt)
        signals_restore(mask);
}

static NOINLINE void at_exit(int status, void *unused)
{
    (void)unused;
    if (experiment_is_active)
        experiment_exit(status);
    run_last_checks((struct ending){.caller = CALLER()});
    /* glibc lets a handler call exit again: it goes on with the other handlers and flushes the streams. */
    int final = report_final_status(status);
    if (final != status)
        exit(final);
}

int exit_check_at_once(int status, struct caller caller)
{
    if (!process_started || !process_owns_its_memory())
        return status;
    if (experiment_is_active)
        experiment_exit(status);
    run_last_checks((struct ending){.caller = caller, .is_abrupt = true});
    return report_final_status(status);
}

void exit_note_quick_status(int status)
{
    quick_status = status;
}

static NOINLINE void at_quick_exit_call(void)
{
    int final = exit_check_at_once(quick_status, CALLER());
    if (final != quick_status)
        os_exit(final);
}

static void check_and_die(int number, siginfo_t *info, void *context)
{
    (void)number;
    uintptr_t link;
    run_last_checks((struct ending){machine_interrupted(context, &link), context, .is_abrupt = true});
    actions_die_on_return(info, context);
}

static void on_request_to_end(int number, siginfo_t *info, void *context)
{
    if (!actions_pass_on(info, context))
        call_run_handler(check_and_die, number, info, context);
}

void exit_checks_register(void)
{
    static const int requests[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2};
    /* From a library's constructor, this is earlier than the loader's own handler, and so runs after every
     * destructor. */
    on_exit(at_exit, NULL);
    at_quick_exit(at_quick_exit_call);
    unchecked_before_exec = os_process_id();
    for (size_t i = 0; options->detect_leaks && options->journal[0] && i < COUNT_OF(requests); i++)
        actions_watch(requests[i], on_request_to_end);
}

/* Once only, since a search of PATH tries many files; and not after fork, which would make every program that
 * a large process starts cost a pass over its heap.  The parent checks what the two had in common. */
void exit_before_exec(struct caller caller)
{
    uint32_t process = os_process_id();
    if (settings.full_checks && __atomic_compare_exchange_n(&unchecked_before_exec, &process, 0, false,
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        check_heap(caller, MOMENT_EXIT);
}

static bool is_inside_exit(struct caller caller)
{
    enum { FRAMES_SEARCHED = 24 };
    struct stack_frame frames[FRAMES_SEARCHED];
    unsigned count = stack_collect(caller, frames, FRAMES_SEARCHED);
    for (unsigned i = 0; i < count; i++)
        if (symbol_holds("exit", frames[i].address - 1))
            return true;
    return false;
}

void exit_before_closing(int descriptor, struct caller caller)
{
    process_start();
    bool has_more_to_say = settings.full_checks || options->detect_leaks ||
                           __atomic_load_n(&root.finding_count, __ATOMIC_RELAXED) > 0;
    if (descriptor == options->log_stream && has_more_to_say && !journal_is_open() &&
        process_owns_its_memory() && is_inside_exit(caller))
        log_keep_stream();
}
