/* Asks this process's heap why a thread faulted (format/crash.h), and reports the answer if the process then
 * dies.  The question comes first because a handler of the program's may change the heap before it gives up;
 * the report waits because that handler may just as well recover. */
#pragma once

#include "libmcheck/rt/os/machine.h"

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Returns whether a misuse of the heap explains the fault, and if so keeps the finding. */
bool crash_cause_find(const siginfo_t *info, const ucontext_t *context);

/* Whether a finding is kept for this thread; and whether this signal is its fault again, or was raised by a
 * handler that then returned to it. */
bool crash_cause_is_kept(void);
bool crash_cause_is_at(const siginfo_t *info, const ucontext_t *context);

/* Reports the finding that is kept for this thread, if any, and forgets it. */
void crash_cause_report(void);
