/* The table of threads: which arena each uses, and which of them own a set.
 *
 * A set is taken back from an idle owner, though the hot path takes no lock.  The owner raises `inside`
 * before it reads its gate, and lowers it when it is done.  At the end of each period every gate is closed,
 * and a busy owner opens its own again at its next call.  If a whole period later the gate is still closed
 * and `inside` is low, the owner is not using the set and cannot start to.  The period stands in for a memory
 * barrier on the owner's side: no store stays in a processor's buffer for a quarter of a second. */
#pragma once

#include "libmcheck/cache/thread.h"

/* The thread's own set, or a shared one.  Its magazine of this class, unless that is NO_CLASS, is open. */
struct set *thread_take_set(struct call *call, unsigned size_class);

static inline void thread_release_set(struct set *set)
{
    if (unlikely(set->shared))
        set_unlock(set);
}

/* A healthy arena if there is one.  The thread moves when its own has become corrupt. */
struct arena *thread_arena(struct thread *thread);

/* Gives the calling thread a record and an arena; false, changing nothing, if there is no memory.  This and
 * the next are called between call_enter and call_leave. */
bool thread_attach(struct call *call, uint64_t seed);
void thread_detach(struct call *call);

/* Closes every gate.  If `for_good`, none opens again. */
void threads_close_gates(bool for_good);

/* Takes back the sets of owners that have been idle since the last time, and closes the others' gates. */
void threads_reclaim_sets(struct call *call);

/* Gives back the pages of the sets that nobody owns, as the function above also does. */
void threads_purge_spare_sets(void);

/* In a forked child, once the locks have been dropped: only the calling thread is left. */
void threads_forget_others(struct call *call);
