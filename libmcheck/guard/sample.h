/* Which blocks the fast level guards: one in `sample_rate` on average, at random distances. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each thread has one. */
struct sampler {
    uint64_t next; /* the number of its next allocation to be guarded, from 1; 0 until that is drawn */
    uint64_t random;
};

/* Whether the thread's allocation of this number is to be guarded.  Afterwards `next` lies beyond it. */
bool sampler_picks(struct sampler *sampler, uint64_t allocation);
