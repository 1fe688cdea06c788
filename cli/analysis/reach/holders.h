/* Which root to charge a block to.  Dominators alone would often name none: a container such as std::map is
 * one global with several pointers into one structure, stacks keep stale pointers into it, and in an
 * interpreter nearly every object can be reached from every root. */
#pragma once

#include "cli/analysis/survey.h"

/* Both arrays are by block. */
struct holders {
    const char **names; /* interned: the root with the shortest chain of pointers to the block, or NULL */
    bool *is_shared;    /* another root of that kind leads to the block too */
};

/* Globals take their blocks first, then each other kind of root in turn. */
struct holders holders_find(const struct survey *survey);
void holders_clear(struct holders *holders);
