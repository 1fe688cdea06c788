/* A small futex lock, and the order in which locks are taken.  Zeroed memory is an unlocked lock. */
#pragma once

#include "libmcheck/rt/assert.h"
#include "libmcheck/rt/base.h"

/* The lock order: a thread waits only for a lock that ranks after all those it holds.  Debug builds assert
 * it.  Fork takes every lock, in this order. */
enum rank {
    RANK_START,      /* start-up */
    RANK_LEAKS,      /* a leak scan */
    RANK_REPORT,     /* the output of reports */
    RANK_CONTEXTS,   /* the tree of memory contexts */
    RANK_PERIOD,     /* the work at the end of a period */
    RANK_THREADS,    /* the threads' records, and who owns which set of magazines */
    RANK_SET,        /* one shared set of magazines */
    RANK_QUARANTINE, /* the long quarantine */
    RANK_ARENAS,     /* the table of arenas */
    RANK_ARENA,      /* one arena, with its heaps and spans */
    RANK_MAPPED,     /* the mapped blocks */
    RANK_SITES,      /* the table of sites */
    RANK_FINDINGS,   /* the table of findings */
    RANK_TRACE,      /* the trace file */
    RANK_UNWINDER,   /* libunwind */
    RANK_STACKS,     /* the depot of stacks */
    RANK_SIGNALS,    /* the program's signal actions */
    RANKS
};

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

struct lock {
    uint32_t state;
};

/* How many locks this thread holds or is waiting for.  A signal handler reads it to learn whether the code
 * that it interrupted could be holding one. */
extern HIDDEN _Thread_local volatile unsigned locks_held;
/* The same by rank, counted only in debug builds. */
extern HIDDEN _Thread_local uint16_t locks_of_rank[RANKS];

void lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);
void rank_check(enum rank rank);

/* Never waits, and so may be called in any order. */
static inline bool lock_try(struct lock *lock, enum rank rank)
{
    uint32_t expected = LOCK_FREE;
    locks_held++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* Acquire: pairs with the release in unlock. */
    if (!__atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED)) {
        locks_held--;
        return false;
    }
    if (HEAPWARD_DEBUG)
        locks_of_rank[rank]++;
    return true;
}

/* For the second and later locks of one rank, which everybody takes in the order of their table. */
static inline void lock_another(struct lock *lock, enum rank rank)
{
    if (likely(lock_try(lock, rank)))
        return;
    locks_held++;
    lock_wait(lock);
    if (HEAPWARD_DEBUG)
        locks_of_rank[rank]++;
}

static inline void lock(struct lock *lock, enum rank rank)
{
    if (HEAPWARD_DEBUG)
        rank_check(rank);
    lock_another(lock, rank);
}

/* Also right in a forked child, for a lock that the forking thread took. */
static inline void unlock(struct lock *lock, enum rank rank)
{
    if (HEAPWARD_DEBUG)
        locks_of_rank[rank]--;
    if (unlikely(__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_CONTENDED))
        lock_wake(lock);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    locks_held--;
}

/* Most ranks have just one lock in the process.  Those are kept here, each in a cache line of its own. */
extern HIDDEN struct rank_lock {
    _Alignas(CACHE_LINE) struct lock lock;
} rank_locks[RANKS];

static inline void lock_rank(enum rank rank)
{
    lock(&rank_locks[rank].lock, rank);
}

static inline void unlock_rank(enum rank rank)
{
    unlock(&rank_locks[rank].lock, rank);
}
