/* The signals of a crash.  A fault on a page that we protected becomes a finding, even if the program has a
 * handler of its own; any other reaches the program as if we were not there.  Under `heapward run`, one that
 * is about to end the process is told to the runner first, since a parent may hide how its child died. */
#pragma once

#include "libmcheck/process/actions.h"

void faults_start(void);

#define faults_lock actions_lock
#define faults_unlock actions_unlock
