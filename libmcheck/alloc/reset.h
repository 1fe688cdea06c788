/* Passes over all the blocks of one memory context: to free them, or to count them. */
#pragma once

#include "libmcheck/alloc/contexts.h"
#include "libmcheck/arena/call.h"

/* Checks and frees every block.  It stops at a finding, and goes on from there when it is called again. */
void context_free_all(struct context *context, struct call *call);

struct context_totals {
    size_t blocks, requested_bytes, held_bytes;
};

void context_add_totals(const struct context *context, struct context_totals *totals);
