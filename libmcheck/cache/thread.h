/* What the allocator keeps for a thread, and how a thread enters and leaves the allocator.
 *
 * The gate is the hot path's one test.  It points to the thread's own set, or is NULL when anything is
 * unusual: an option that the hot path cannot serve, a set that must be refreshed, or no set of its own. */
#pragma once

#include "libmcheck/cache/set.h"
#include "libmcheck/guard/choice.h"
#include "libmcheck/rt/os/deferral.h"

struct thread {
    struct thread_record record;
    struct set *gates[2]; /* for the fast level's hot path, and the full level's */
    int32_t countdown;    /* allocations until the next tick */
    bool inside;          /* the thread is in the allocator */
    bool signal_waits;    /* to be handled as the thread leaves */
    bool had_a_set;       /* of its own, when it last asked */
    struct set *usable;   /* its own set, for the slow path; NULL while it is asked to give that up */
    struct set *owned;    /* under the threads' lock */
    struct arena *arena;
    uint32_t process; /* in which the record was made */
    uint32_t calls;   /* made on shared sets, in this period */
    /* How many allocations it had made at its last tick (alloc/tick.h), and will have at the next. */
    uint64_t ticked_at, ticks_at;
    uint32_t interval;               /* between ticks, in allocations */
    uint32_t last_tick, last_period; /* in milliseconds */
    struct chooser chooser;
} __attribute__((aligned(CACHE_LINE)));

/* These two are shared by all the threads that have no record: before their first call, and after their exit
 * has begun.  They are always `inside`, and never written. */
extern HIDDEN struct thread new_thread, departed_thread;

extern HIDDEN _Thread_local struct thread *current_thread;

static inline bool thread_has_record(const struct thread *thread)
{
    return thread != &new_thread && thread != &departed_thread;
}

/* How many allocations the thread has made. */
HOT_INLINE uint64_t thread_allocations(const struct thread *thread)
{
    return thread->ticks_at - (uint64_t)(int64_t)thread->countdown;
}

/* False if the thread is inside already: a signal handler has interrupted it there. */
HOT_INLINE bool thread_enter(struct thread *thread)
{
    if (unlikely(thread->inside))
        return false;
    __atomic_store_n(&thread->inside, true, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
}

HOT_INLINE void thread_leave(struct thread *thread)
{
    __atomic_store_n(&thread->inside, false, __ATOMIC_RELEASE); /* pairs with whoever takes the set back */
}

/* Only between thread_enter and thread_leave. */
HOT_INLINE struct set *thread_gate(const struct thread *thread, enum level level)
{
    return __atomic_load_n(&thread->gates[level], __ATOMIC_RELAXED);
}

/* Runs the handlers that were deferred, and returns `result`, so that a hot path can end with a jump to it.
 */
__attribute__((returns_nonnull)) void *thread_run_deferred(void *result);

/* A hot path ends with this, which returns `result`.  If that is NULL it has declined, and leaves any
 * deferred signal to the call that takes over. */
HOT_INLINE void *thread_finish(struct thread *thread, void *result)
{
    thread_leave(thread);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return result && unlikely(__atomic_load_n(&thread->signal_waits, __ATOMIC_RELAXED))
               ? thread_run_deferred(result)
               : result;
}

/* The bracket around every call that takes a lock of the heap.  A signal that arrives in between is handled
 * in call_leave, so its handler is free to allocate, or to jump away.
 *
 * A fault cannot wait, nor can a handler that was installed behind libc's back.  If such a handler has
 * interrupted the holder of a lock, call_enter returns false, and only the fallback arena may be locked. */
bool call_enter(struct call *call, struct caller caller, enum moment moment);
void call_leave(struct call *call);

/* Runs a signal's handler: at once, or as the thread leaves the allocator. */
void call_run_handler(signal_handler *handler, int number, siginfo_t *info, void *context);

/* Runs any deferred handler, for a call that a hot path has declined and that will not reach call_enter. */
void call_skip(void);
