/* The only user of libunwind, which it keeps from doing anything that is unsafe inside malloc.  libunwind
 * runs under a lock, with signals blocked, on a stack of its own, and reads only what we have checked. */
#pragma once

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/unwind/stack_layout.h"

/* Loads libunwind, unless a walk has already.  False if there is none: every frame is then the last.  `alone`
 * promises that there is one thread; no lock is taken then, so a static program's libunwind may call malloc.
 */
bool unwinder_start(bool alone);

/* The rule for the frame that `return_address` returns to.  False if this thread is in the unwinder already.
 */
bool unwinder_find_rule(uintptr_t return_address, const struct loaded_module *module,
                        struct stack_rule *rule);

/* Steps over a frame whose rule is odd.  `link` is the link register of an interrupted frame, or 0. */
bool unwinder_step(struct caller *frame, uintptr_t link);

/* For fork. */
void unwinder_lock(void);
void unwinder_unlock(void);
