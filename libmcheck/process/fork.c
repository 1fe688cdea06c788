#include "libmcheck/process/fork.h"

#include "libmcheck/alloc/start.h"
#include "libmcheck/alloc/sweep.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/leaks/check.h"
#include "libmcheck/process/actions.h"
#include "libmcheck/process/selection.h"
#include "libmcheck/process/self.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/findings.h"
#include "libmcheck/report/journal.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/signals.h"
#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

/* False when a signal handler forks from inside the heap: the locks cannot be taken then. */
static _Thread_local bool has_entered;
/* The rest belong to the thread that has entered, and holds the locks unless it is the only one. */
static bool holds_locks;
static struct call fork_call;
static signal_mask mask_before_fork;

static void lock_all(void)
{
    lock_rank(RANK_REPORT);
    heap_lock_all();
    lock_rank(RANK_FINDINGS);
    stack_fork_prepare();
    lock_rank(RANK_SIGNALS);
}

static NOINLINE void prepare(void)
{
    /* A signal that was merely deferred would be handled in both processes. */
    signal_mask mask = signals_block_asynchronous();
    struct call call;
    /* A process that forks before its first allocation may be a fuzzer's fork server. */
    bool alone = os_is_single_threaded(), is_unused = alone && current_thread == &new_thread;
    if (is_unused)
        process_attach_thread(CALLER());
    has_entered = call_enter(&call, CALLER(), MOMENT_PURGE);
    if (!has_entered) {
        signals_restore(mask);
        return;
    }
    if (is_unused && thread_has_record(call.thread))
        heap_warm_up(&call);
    choice_before_fork();
    /* libc takes this lock after us.  Its holder may be waiting for a stream whose user is in malloc. */
    if (!alone)
        _IO_list_lock();
    leaks_before_fork();
    /* Each page with a lock on it would be copied in both processes, which a fork server pays for every
     * input. */
    if (!alone)
        lock_all();
    holds_locks = !alone;
    fork_call = call;
    mask_before_fork = mask;
}

static void unlock_all(void (*unlock_stacks)(void))
{
    unlock_rank(RANK_SIGNALS);
    unlock_stacks();
    unlock_rank(RANK_FINDINGS);
    heap_unlock_all();
    unlock_rank(RANK_REPORT);
}

static void in_parent(void)
{
    if (!has_entered)
        return;
    struct call call = fork_call;
    signal_mask mask = mask_before_fork;
    bool was_locked = holds_locks;
    if (was_locked)
        unlock_all(stack_fork_parent);
    leaks_after_fork();
    if (was_locked)
        _IO_list_unlock();
    call_leave(&call);
    signals_restore(mask);
}

static void in_child(void)
{
    if (has_entered && holds_locks) {
        unlock_all(stack_fork_child);
        _IO_list_resetlock();
    }
    if (has_entered)
        leaks_after_fork();
    process_after_fork();
    choice_in_forked_child();
    report_after_fork();
    selection_after_fork();
    journal_after_fork();
    if (has_entered) {
        threads_forget_others(&fork_call);
        call_finish(&fork_call);
        signals_restore(mask_before_fork);
    }
}

void fork_handlers_register(void)
{
    static struct lock registering;
    static bool has_registered;
    process_start();
    lock(&registering, RANK_START);
    if (!has_registered && NEXT(__register_atfork))
        NEXT(__register_atfork)(prepare, in_parent, in_child, NULL);
    has_registered = true;
    unlock(&registering, RANK_START);
}
