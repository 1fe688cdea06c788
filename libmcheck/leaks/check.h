/* The leak check: a conservative scan of this process, with its other threads stopped.  It allocates
 * nothing from the heap, and the program may go on afterwards.  When it cannot see every root it says so and
 * reports nothing, rather than raise a false alarm. */
#pragma once

#include "libmcheck/format/finding.h"

#include <stdbool.h>
#include <ucontext.h>

/* Reports the lost blocks of each stack as one finding: the direct leaks first, and then the largest.
 * Returns how many were reported, or -1 if it could not look.  Call it on the program's own stack, with no
 * lock held. */
int leaks_check_now(void);

/* The check at the end of the process.  The end is `abrupt` unless it is through exit: by _exit, or by a
 * fatal signal, whose handler passes its context.  A forked child that ends abruptly, or whose parent had
 * other threads, reports only the blocks that it allocated itself.  A check that cannot run says why. */
void leaks_check_at_end(const ucontext_t *interrupted, bool abrupt);

/* Around fork, before every other lock is taken and after all are dropped. */
void leaks_before_fork(void);
void leaks_after_fork(void);
