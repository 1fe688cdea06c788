/* One bug can have several fingerprints, because processes see more or less of it.  One finds the damage
 * later and another catches the write; one keeps a single frame of a block's stack and another sixteen. */
#pragma once

#include "cli/triage/bug.h"

/* Moves the occurrences of each `struct bug` that is a poorer view of another to that one.  The joined bug
 * has the richest view's finding and the poorest one's fingerprint, which is the one that it had before any
 * process saw more.  Reorders the list. */
void join_views(GPtrArray *bugs);
