/* Holding off signal handlers, around a lock that a handler might want too. */
#pragma once

#include "libmcheck/rt/os/kernel.h"

#include <signal.h>
#include <stdint.h>

typedef uint64_t signal_mask;

#define SIGNAL_BIT(number) ((signal_mask)1 << ((number)-1))
#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGABRT))
/* glibc's own, and never blocked: it runs none of the program's code, and a leak check stops threads by it.
 */
#define SETXID_SIGNAL SIGNAL_BIT(__SIGRTMIN + 1)
#define ASYNCHRONOUS_SIGNALS (~(FAULT_SIGNALS | SETXID_SIGNAL))

/* Returns the mask to restore. */
static inline signal_mask signals_block_all(void)
{
    signal_mask all = ~SETXID_SIGNAL, previous = 0;
    KERNEL(rt_sigprocmask, SIG_SETMASK, &all, &previous, sizeof all);
    return previous;
}

/* The same, but for the signals that an instruction raises: the kernel kills a thread that blocks those. */
static inline signal_mask signals_block_asynchronous(void)
{
    signal_mask blocked = ASYNCHRONOUS_SIGNALS, previous = 0;
    KERNEL(rt_sigprocmask, SIG_BLOCK, &blocked, &previous, sizeof blocked);
    return previous;
}

static inline void signals_restore(signal_mask mask)
{
    KERNEL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
