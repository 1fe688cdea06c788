/* Fingerprints as version 1 of the suppression file has them.  Users keep such files, so this recipe may
 * never change, and shares no code with today's that might. */
#pragma once

#include "cli/model/finding.h"

/* The interned fingerprints of findings that are not yet merged, in the same order.  Only the innermost
 * `depth` calls of a block's stacks count. */
GPtrArray *first_fingerprints(const GPtrArray *findings, size_t depth);

/* What `depth` was by default, when those files were written. */
enum { FIRST_FINGERPRINTS_DEPTH = 16 };
