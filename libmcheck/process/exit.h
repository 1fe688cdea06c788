/* The end of the process: the last checks, and what the findings do to its status. */
#pragma once

#include "libmcheck/rt/os/machine.h"

void exit_checks_register(void);

/* Many programs close their standard streams in an exit handler, which runs before our last checks.  This
 * keeps the log open for those.  At any other time the closing takes effect: a pipe's reader may await it. */
void exit_before_closing(int descriptor, struct caller caller);

/* For _exit, which may be called from anywhere, and so checks nothing. */
int exit_status_for(int status);
