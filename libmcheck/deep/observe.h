/* Sums up what this process does, for the runner to compare with other runs (format/experiment.h).  The sums
 * are kept in the shared file, so they outlast a crash.  Every atomic here is relaxed: where threads race, an
 * aspect differs from run to run, and the runner then does not judge by it. */
#pragma once

#include "libmcheck/format/experiment.h"
#include "libmcheck/rt/base.h"

void observe_start(struct experiment *experiment);
void observe_after_fork(void);

/* A process is observed from the first of these on, and so are those that it forks.  Returns how many bytes
 * it has asked for so far. */
uint64_t observe_allocation(uint64_t stack, size_t size);

void observe_output(const char *bytes, size_t length);
void observe_exit(int status);
