/* Writes the core of a process that we hold stopped, in the kernel's layout.  Pages that were never touched
 * are not read, which would make them resident, and stay holes in the file. */
#pragma once

#include "cli/base/error.h"

#include <signal.h>

struct stopped_process {
    pid_t pid;
    const GArray *threads;   /* of pid_t, all stopped */
    const siginfo_t *signal; /* what the first of them is dying of, or NULL */
};

/* `descriptor` is an empty regular file. */
bool core_write(const struct stopped_process *process, int descriptor, GError **error);
