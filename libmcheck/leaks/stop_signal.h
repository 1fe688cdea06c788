/* Stops the other threads where ptrace is refused, by borrowing the signal that glibc keeps for setuid.  It
 * is second best: any handler makes calls such as poll and nanosleep fail with EINTR, and we can repeat a
 * call only if /proc told us which it was.  One thread at a time may use it. */
#pragma once

#include "libmcheck/leaks/thread_list.h"

/* If `at_end`, a thread whose call cannot be repeated sleeps on for a while, so that the process has most
 * likely ended before the thread sees the error.  On failure every thread is running again. */
bool signal_stop(struct thread_list *list, bool at_end);
void signal_resume(void);
