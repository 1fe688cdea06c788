/* Writes the core of the first process under a command that dies by a signal, whatever core_pattern and
 * ulimit say.  It traces the whole tree, which stops only for signals, new threads and new processes. */
#pragma once

#include "cli/base/error.h"

#include <sys/types.h>

/* `child` must not have run its program yet.  Fails at once if `core_path` cannot be written. */
struct crash_watch *crash_watch_start(pid_t child, const char *core_path, GError **error);

/* To be given every result of waitpid(-1, &status, __WALL).  A stopped thread is always resumed; false
 * means that a core was due and could not be written. */
bool crash_watch_event(struct crash_watch *watch, pid_t thread, int status, GError **error);

/* The process whose core was written, or 0. */
pid_t crash_watch_dumped(const struct crash_watch *watch);

/* Lets go of the processes that are left. */
void crash_watch_free(struct crash_watch *watch);
