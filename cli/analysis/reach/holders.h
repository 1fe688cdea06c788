/* Which root to name for a block.  A container such as std::map is one global with several pointers into one
 * structure, and stacks keep stale pointers into it, so a block's dominators alone would often name none. */
#pragma once

#include "cli/analysis/survey.h"

#define SHARED_HOLDER "(shared)"

/* An interned name for each block, for g_free: the first root that points to it, or NULL.
 *
 * If `follow`, names pass down pointers too, from one kind of root after another, and a block that
 * gets two from one kind is SHARED_HOLDER's. */
const char **holders_find(const struct survey *survey, bool follow);
