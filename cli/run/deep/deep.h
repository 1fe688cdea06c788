/* --deep: runs the command several times more, to find reads just outside a block and reads of bytes that
 * were never written. */
#pragma once

#include "cli/run/runner.h"

/* `findings` are those of the `first` run, which listed its stacks and ended with `first_status`; they have
 * symbols.  Adds to them, and replaces those about which it learns more.  Returns whether everything could be
 * judged; if not, the runner's notices say what. */
bool deep_search(struct runner *runner, const struct ledger *first, int first_status, GPtrArray *findings);
