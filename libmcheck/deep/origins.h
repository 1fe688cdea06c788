/* What an experiment keeps for each allocating stack. */
#pragma once

#include "libmcheck/format/experiment.h"
#include "libmcheck/rt/os/machine.h"

struct origin_record {
    uint64_t stack;      /* its fingerprint */
    uint32_t blocks;     /* so far */
    int32_t live_guards; /* those of them that are guarded and not yet freed */
    bool is_included, is_settled, is_exempt;
};

/* False if there is no memory for that. */
bool origins_start(const struct plan *plan);

struct origin_record *origins_find(const struct caller *caller);

/* Adds `change` to `live_guards`, if this is a live, guarded block.  Returns whether it is. */
bool origins_count_guard(void *block, int change);
