/* Holding a process's threads still with ptrace.  No signal is sent to stop them, and no stop is ever reaped,
 * so if we die at any point the kernel lets them go with their own signals intact. */
#pragma once

#include "cli/base/error.h"

#include <signal.h>
#include <sys/types.h>

/* What to do about a thread that stays in the kernel, as in vfork() or on a dead file server. */
enum when_stuck { STUCK_FAILS, STUCK_IS_LEFT_OUT };

/* Stops every thread, whether or not we already trace it, and appends their ids (pid_t) to `threads`.
 * After a failure too, `threads` has those that need to be released. */
bool process_stop(pid_t pid, enum when_stuck when_stuck, GArray *threads, GError **error);

/* Stops a thread that we trace, if it is running, and detaches from it.  Returns the id of a thread or
 * process that it had just made, which we then trace too; or 0. */
pid_t thread_release(pid_t thread);

/* The thread or process whose birth this ptrace stop announces, or 0.  `code` is a wait status >> 8. */
pid_t thread_offspring(pid_t thread, int code);

/* The signal that this ptrace stop holds back, or 0. */
int stop_signal(int code);

struct stopped_process {
    pid_t pid;
    const GArray *threads;   /* of pid_t, all stopped */
    const siginfo_t *signal; /* what the first of them is dying of, or NULL */
};
