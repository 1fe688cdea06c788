/* There is no background thread, so housekeeping rides on malloc.  Each thread counts down to a tick, where
 * it looks at the clock and may be due a guarded sample.  The first tick after a period has ended gives back
 * what went unused during it. */
#pragma once

#include "libmcheck/cache/thread.h"

/* Counts one allocation on the general path.  Returns whether it is to be a sample. */
bool tick_count(struct call *call);

/* Memory has just become idle: look at the clock soon, even if the thread now allocates very little. */
void tick_hasten(struct thread *thread);

/* Gives back every cached slot and idle page that this thread can reach, but `pad` bytes an arena.  If
 * `desperate`, the quarantines too.  Returns whether any memory went back. */
bool give_back_everything(struct call *call, size_t pad, bool desperate);

/* For fork. */
void ticks_lock(void);
void ticks_unlock(void);
