/* What the heap keeps for a thread: its arena, the set of magazines that it owns if it is busy, and the gate.
 *
 * The gate is the hot path's one test.  It leads to the thread's set, or is NULL when anything is unusual:
 * a higher level, a corrupt arena, no set of its own.
 *
 * A set is taken back from an idle owner without a lock on the hot path.  The owner raises `inside` before
 * it reads the gate, and lowers it when it is done.  At the end of a period every gate is closed; a busy
 * owner opens its own again at its next call.  If a whole period later the gate is still closed and `inside`
 * is low, the owner is not using the set and cannot start to.  The period stands in for a memory barrier on
 * the owner's side: no store stays in a processor's buffer for a quarter of a second. */
#pragma once

#include "libmcheck/cache/set.h"
#include "libmcheck/rt/os/deferral.h"

struct thread {
    struct thread_record record;
    struct set *gate;
    int32_t countdown; /* allocations until the next tick */
    bool inside;
    bool signal_waits;

    struct set *thorough_gate; /* the same for the full level */
    struct set *usable;        /* the same as the gate, for the general path */
    struct set *owned;         /* under the threads' lock */
    struct arena *arena;
    uint32_t process;  /* that the record was made in */
    uint32_t calls;    /* on shared sets, since it last asked for its own */
    uint32_t interval; /* between ticks, in allocations */
    uint32_t granted;  /* the part of it that the countdown covers */
    uint32_t last_tick, last_period;
    uint64_t until_sample; /* allocations after the countdown's */
    uint64_t random;
} __attribute__((aligned(CACHE_LINE)));

/* These two are shared by all the threads that have no record: before their first call, and after their exit
 * has begun.  They are always `inside`, and never written. */
extern HIDDEN struct thread new_thread, departed_thread;

extern HIDDEN _Thread_local struct thread *current_thread;

static inline bool thread_has_record(const struct thread *thread)
{
    return thread != &new_thread && thread != &departed_thread;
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

/* Only inside. */
HOT_INLINE struct set *thread_gate(const struct thread *thread)
{
    return __atomic_load_n(&thread->gate, __ATOMIC_RELAXED);
}

/* A hot path that has done its job ends with this, which returns `result`.  One that has declined leaves any
 * signal to the call that takes over. */
__attribute__((returns_nonnull)) void *thread_run_deferred(void *result);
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

/* The thread's own set, or a shared one. */
struct set *thread_take_set(struct thread *thread);

static inline void thread_release_set(struct set *set)
{
    if (unlikely(set->shared))
        set_unlock(set);
}

/* A healthy arena if there is one.  The thread moves when its own has become corrupt. */
struct arena *thread_arena(struct thread *thread);

/* Gives the calling thread a record and an arena; false, changing nothing, if there is no memory.  Both
 * are called inside, and leave the thread inside. */
bool thread_attach(struct call *call, uint64_t seed);
void thread_detach(struct call *call);

/* Closes every gate.  If `for_good`, none opens again. */
void threads_close_gates(bool for_good);

/* Takes back the sets of owners that have been idle since the last time, and closes the others' gates. */
void threads_reclaim_sets(struct call *call);

void threads_lock(void);
void threads_unlock(void);

/* In a forked child, once the locks have been dropped: only the calling thread is left. */
void threads_forget_others(struct call *call);
