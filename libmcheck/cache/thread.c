#include "libmcheck/cache/thread.h"

#include "libmcheck/rt/os/signals.h"

struct thread new_thread = {.inside = true}, departed_thread = {.inside = true};
_Thread_local struct thread *current_thread = &new_thread;

static _Thread_local volatile unsigned open_calls;
/* A handler that could not wait is running inside the allocator, or has jumped out of there. */
static _Thread_local volatile bool was_interrupted;

static bool is_in_allocator(void)
{
    return open_calls > 0 || (thread_has_record(current_thread) && current_thread->inside);
}

bool call_enter(struct call *call, struct caller caller, enum moment moment)
{
    /* Field by field: an initialiser would clear the finding on every call. */
    call->caller = caller;
    call->moment = moment;
    call->stack = 0;
    call->failed = call->cached_a_mapping = false;
    call->first_emptied = NO_ARENA;
    call->last_emptied = 0;
    call->grown = NULL;
    call->nested = is_in_allocator();
    call->may_lock = !call->nested || locks_held == 0;
    /* The interrupted call may be half way through a change to the thread's set. */
    call->thread = call->nested ? &departed_thread : current_thread;
    open_calls += call->may_lock;
    thread_enter(call->thread);
    return call->may_lock;
}

void call_leave(struct call *call)
{
    if (likely(thread_has_record(call->thread)))
        thread_leave(call->thread);
    open_calls -= call->may_lock;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(deferred_signals) && !call->nested)
        thread_run_deferred(call);
}

void *thread_run_deferred(void *result)
{
    if (thread_has_record(current_thread))
        current_thread->signal_waits = false;
    signals_run_deferred();
    return result;
}

void call_skip(void)
{
    if (unlikely(deferred_signals) && !is_in_allocator())
        thread_run_deferred(&deferred_signals);
}

void call_run_handler(signal_handler *handler, int number, siginfo_t *info, void *context)
{
    if (was_interrupted || !is_in_allocator()) {
        handler(number, info, context);
    } else if (!(FAULT_SIGNALS & SIGNAL_BIT(number)) && signal_defer(handler, number, info, context)) {
        if (thread_has_record(current_thread))
            current_thread->signal_waits = true;
    } else {
        was_interrupted = true;
        handler(number, info, context);
        was_interrupted = false;
    }
}
