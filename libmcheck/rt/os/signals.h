/* Holding off signal handlers, around a lock that a handler might want too. */
#pragma once

#include "libmcheck/rt/os/kernel.h"

#include <signal.h>
#include <stdint.h>

typedef uint64_t signal_mask;

/* Returns the mask to restore. */
static inline signal_mask signals_block_all(void)
{
    signal_mask all = UINT64_MAX, previous = 0;
    KERNEL(rt_sigprocmask, SIG_SETMASK, &all, &previous, sizeof all);
    return previous;
}

static inline void signals_restore(signal_mask mask)
{
    KERNEL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
