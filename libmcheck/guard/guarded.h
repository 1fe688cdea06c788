/* Guarded blocks: each has pages of its own in a guarded heap, with its end (or its start) against a page
 * that faults.  Once freed its own pages fault too, and stay so until many more have been freed. */
#pragma once

#include "libmcheck/arena/arena.h"
#include "libmcheck/arena/block.h"

/* A span of one unused slot for a block of `room` bytes.  NULL if that would pass a budget: of memory, of
 * mappings, of address space, or for a `sample` the size of the pool.  An `alignment` of 0 is the default. */
struct span *guarded_take(struct arena *arena, struct call *call, size_t room, size_t alignment, bool sample);

/* Frees a claimed block. */
void guarded_release(struct call *call, const struct block *block, struct origin origin);

/* Dissolves the spans of all freed blocks, when address space is short. */
void guarded_forget_freed(struct arena *arena, struct call *call);

/* Whether a block that was not a sample has been refused for a budget's sake. */
bool guarded_budget_was_reached(void);

/* Whether the address lies in the pages that a live block of this span may touch. */
bool guarded_is_open(const struct span *span, const void *address);
