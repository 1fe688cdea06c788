/* The system as the allocator sees it in a harness: its kernel, clock and threads.  The input decides all
 * that they do, so a run repeats.  The threads are pretended: one real thread plays each in turn, by changing
 * the allocator's idea of who is calling. */
#pragma once

#include "fuzz/model/model.h"

/* Puts the allocator back as it was before its first call, and starts it with options, on a machine, of the
 * input's choosing. */
void system_start(struct choices *choices);

void system_switch_thread(struct actor *actor);

/* The calling thread exits, though it may call again from a later destructor; or dies without notice; or
 * forks, and goes on as the child. */
void system_end_thread(struct actor *actor);

void system_pass_time(struct actor *actor);

/* Makes some of the coming calls about memory fail; or none any more. */
void system_plan_failures(struct actor *actor);
void system_stop_failing(void);

/* How many requests have been refused, on purpose or for want of room. */
unsigned system_refusals(void);

/* Everything that the allocator has written to its standard error. */
const char *system_output(void);
