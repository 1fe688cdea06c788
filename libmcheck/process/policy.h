/* What the options say about one allocation in particular: that it is to be guarded, or to fail. */
#pragma once

#include "libmcheck/rt/os/machine.h"

/* Whether any option has a say at all.  If so the gates stay closed. */
extern HIDDEN bool policy_applies;

void policy_start(void);
void policy_after_fork(void);

/* Whether guard_site names this caller. */
bool policy_guards(const struct caller *caller);

/* Counts an allocation, and says whether fault injection makes it fail. */
bool policy_fails(const struct caller *caller);
