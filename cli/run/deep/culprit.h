/* Narrows a symptom down to one byte of one block.  All new bytes are ranked; those below a limit get the
 * fill, and the rest 0.  A binary search finds two limits one byte apart, of which only the higher shows the
 * symptom.
 */
#pragma once

#include "cli/run/deep/study.h"

struct culprit {
    const struct allocating_stack *origin;
    uint64_t offset;
    uint64_t block; /* its number among those from that stack; 0 if that changes from run to run */
    uint64_t address, size;
};

struct inquiry {
    struct study *study;
    struct plan plan; /* with the fill, and the stacks that are settled */
    struct symptom symptom;
};

/* `origins` holds every struct allocating_stack, by fingerprint.  False unless the result has repeated. */
bool culprit_find(struct inquiry *inquiry, const GPtrArray *origins, struct culprit *culprit);

/* Whether the symptom comes and goes with that byte alone, in `pairs` more pairs of runs. */
bool culprit_repeats(struct inquiry *inquiry, struct culprit *culprit, unsigned pairs);
