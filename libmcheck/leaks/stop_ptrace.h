/* Stops the other threads by having a helper process trace them, which they cannot notice or prevent.  It
 * fails under a debugger, after a change of user, and in many sandboxes.  One thread at a time may use it,
 * with the program's signals blocked: the helper inherits that, and so runs none of its handlers. */
#pragma once

#include "libmcheck/leaks/thread_list.h"

/* On failure every thread is running again. */
bool ptrace_stop(struct thread_list *list);
void ptrace_resume(void);
