/* The signals of a crash.  A fault on a page that we protected becomes a finding, even if the program has a
 * handler of its own; any other reaches the program as if we were not there.  If the process then dies of it,
 * or ends inside its handler, and the heap explains it, that is a finding too.  Under `heapward run`, a
 * signal that is about to end the process is told to the runner first, since a parent may hide how its child
 * died. */
#pragma once

#include "libmcheck/rt/os/machine.h"

void faults_start(void);

/* Tells the runner now, so that no handler of ours need run.  A program's own crash handler often calls abort
 * on a signal stack with no room for a second signal, and would then die of SIGSEGV instead. */
void faults_before_abort(struct caller caller);

/* For exit and its kin, which a handler may be calling. */
void faults_before_exit(struct caller caller);
