/* The words of a process's command.  A core's notes have only their first 80 bytes, run together. */
#pragma once

#include "cli/target/target.h"

/* For g_strfreev.  NULL if the main thread's stack is not in the core, or the program has overwritten them.
 */
char **target_arguments(const struct target *target);
