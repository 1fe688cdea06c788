/* Which root to charge a block to.  Dominators alone would often name none: a container such as std::map is
 * one global with several pointers into one structure, stacks keep stale pointers into it, and in an
 * interpreter nearly every object can be reached from every root. */
#pragma once

#include "cli/analysis/survey.h"

/* The arrays are by block. */
struct holders {
    const char **names; /* interned: the root with the shortest chain of pointers to the block, or NULL */
    bool *is_shared;    /* another root of that kind leads to the block too */
    bool *is_global;    /* the root is a global */
};

/* Globals take their blocks first, then each other kind of root in turn.  Without `follow`, only the blocks
 * that a root points to are named. */
struct holders holders_find(const struct survey *survey, bool follow);
void holders_clear(struct holders *holders);
