/* Writes the core of a process that we hold stopped, in the kernel's layout.  Pages that were never touched
 * are not read, which would make them resident, and stay holes in the file. */
#pragma once

#include "cli/target/live/tracee.h"

/* `descriptor` is an empty regular file. */
bool core_write(const struct stopped_process *process, int descriptor, GError **error);
