/* When something goes wrong in a run whose blocks are not aligned, tells the runner which of them were at
 * hand. It gives their stacks alignment in the next run. */
#pragma once

#include "libmcheck/format/experiment.h"

#include <signal.h>
#include <ucontext.h>

/* The block at or beside this address, which may be any number. */
void blame_address(struct outcome *outcome, uintptr_t address);

/* The block whose guard page was hit, which is a suspect too; or else those that the registers point to. */
void blame_signal(struct outcome *outcome, const siginfo_t *info, const ucontext_t *context);
