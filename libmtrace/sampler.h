/* Sampling by bytes.  Every byte has the same chance of being drawn, and a block is recorded if one of its
 * bytes is.  The sampler remembers those blocks, so that only their releases are recorded. */
#pragma once

#include "libmcheck/rt/base.h"

bool sampler_draws(size_t size);
void sampler_remember(const void *block);

/* Whether the block was remembered. */
bool sampler_forget(const void *block);

/* Leaves the parent's blocks behind. */
void sampler_reset(void);
