#include "libmcheck/rt/os/lock.h"

#include "libmcheck/rt/os/kernel.h"
#include "libmcheck/rt/os/machine_call.h"

#include <linux/futex.h>

/* Most locks are held for less time than it takes to go to sleep. */
enum { SPINS = 100 };

struct rank_lock rank_locks[RANKS];
_Thread_local volatile unsigned locks_held;
_Thread_local uint16_t locks_of_rank[RANKS];

void lock_wait(struct lock *lock)
{
    for (unsigned spin = 0; spin < SPINS; spin++) {
        uint32_t state = __atomic_load_n(&lock->state, __ATOMIC_RELAXED);
        if (state == LOCK_FREE && __atomic_compare_exchange_n(&lock->state, &state, LOCK_HELD, false,
                                                              __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return;
        machine_pause();
    }
    while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE)
        KERNEL(futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED);
}

void lock_wake(struct lock *lock)
{
    KERNEL(futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

void rank_check(enum rank rank)
{
    for (unsigned later = rank; later < RANKS; later++)
        if (locks_of_rank[later] > 0)
            assertion_failed("locks are taken in the order of their ranks", __FILE__, __LINE__);
}
