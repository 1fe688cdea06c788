/* The options that select single allocations: guard_site, to get a guard page; fail_*, to fail; and those of
 * an experiment. */
#pragma once

#include "libmcheck/rt/os/machine.h"

/* Whether any of them is set.  If so the gates stay closed. */
extern HIDDEN bool selection_is_active;

void selection_start(void);
void selection_after_fork(void);

/* Whether guard_site names this caller. */
bool selection_guards(const struct caller *caller);

/* Counts an allocation, and says whether fault injection makes it fail. */
bool selection_fails(const struct caller *caller);
