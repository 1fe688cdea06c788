/* The memory fault that a process died of, even if a signal handler ran first and then raised the signal
 * again or aborted, as servers' crash reporters do. */
#pragma once

#include "cli/target/target.h"
#include "libmcheck/format/crash.h"

struct fault {
    int signal;        /* SIGSEGV or SIGBUS */
    size_t first_call; /* the one that faulted, among the first thread's; those before it are the handler's */
    struct crash_state state;
};

/* A handler that ends with kill(getpid(), ...) has the signal delivered to any thread, mostly the main one.
 * Returns the thread that is in that handler; or else the first, which took the signal. */
const struct thread *target_failing_thread(const struct target *target);

/* False if the process did not die of such a fault. */
bool target_fault(const struct target *target, struct fault *fault);
