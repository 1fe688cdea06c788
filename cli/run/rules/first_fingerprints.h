/* Fingerprints as version 1 of the suppression file has them.  Users keep such files, so this recipe may
 * never change, and shares no code with today's that might. */
#pragma once

#include "cli/model/finding.h"

/* False for an error in a call that was not yet checked when those files were written. */
bool first_version_could_find(const struct resolved_finding *finding);

/* A fingerprint also depended on what today's run cannot tell, so each combination of these is tried. */
enum {
    GUESS_DEEP_STACKS = 1 << 0, /* malloc_context_size was raised */
    GUESS_OTHER_HEADS = 1 << 1, /* other blocks of lost cycles were called direct */
    FIRST_FINGERPRINT_GUESSES = 1 << 2,
};

/* The interned fingerprints of findings that are not yet merged, in the same order.  NULL for those that
 * version 1 could not find. */
GPtrArray *first_fingerprints(const GPtrArray *findings, unsigned guess);
