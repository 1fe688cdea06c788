/* The end of the process: the last checks, and what the findings do to its status.  The checks run once,
 * at exit, _exit or quick_exit, or under `heapward run --leaks` at a signal that asks the process to end.
 * One that cannot run is reported as skipped. */
#pragma once

#include "libmcheck/rt/os/machine.h"

void exit_checks_register(void);

/* Many programs close their standard streams in an exit handler, which runs before our last checks.  This
 * keeps the log open for those.  At any other time the closing takes effect: a pipe's reader may await it. */
void exit_before_closing(int descriptor, struct caller caller);

/* For _exit, which may be called from a signal handler or a child of vfork.  Returns the status to exit with.
 */
int exit_check_at_once(int status, struct caller caller);

void exit_note_quick_status(int status);

/* Checks the heap that exec is about to discard. */
void exit_before_exec(struct caller caller);
