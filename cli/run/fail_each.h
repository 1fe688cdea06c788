/* --fail-each: runs the command once for each stack that allocates, and makes that allocation fail. */
#pragma once

#include "cli/run/runner.h"

/* Adds to `findings` the crashes, hangs and misuses that follow.  `first` is the ledger of a run with
 * list_stacks=1, which ended with `first_status`.  Sets `*failed` to the number of stacks that were made to
 * fail, and returns whether all were tried. */
bool fail_each(struct runner *runner, const struct ledger *first, int first_status, GPtrArray *findings,
               uint64_t *failed);
