/* Writes the core of a process under a command that dies by a signal, whatever core_pattern and ulimit say.
 * It traces the whole tree, which stops only for signals, new threads and new processes. */
#pragma once

#include "cli/base/error.h"

#include <sys/types.h>

/* `child` must not have run its program yet.  Fails at once if `core_path` cannot be written. */
struct crash_watch *crash_watch_start(pid_t child, const char *core_path, GError **error);

/* Without a chooser the first core is kept.  One is asked while the dying process is stopped, and if it
 * returns true, this core replaces any earlier one. */
typedef bool core_chooser(pid_t process, int signal, void *context);
void crash_watch_set_chooser(struct crash_watch *watch, core_chooser *choose, void *context);

/* To be given every result of waitpid(-1, &status, __WALL).  A stopped thread is always resumed; false
 * means that a core was due and could not be written. */
bool crash_watch_event(struct crash_watch *watch, pid_t thread, int status, GError **error);

/* Sends the core, if it goes to a stream, and sets `*dumped` to the process that it is of, or 0. */
bool crash_watch_finish(struct crash_watch *watch, pid_t *dumped, GError **error);

/* Lets go of the processes that are left. */
void crash_watch_free(struct crash_watch *watch);
