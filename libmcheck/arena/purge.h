/* Giving an arena's idle memory back to the kernel.  alloc/idle.c decides when, and how much. */
#pragma once

#include "libmcheck/arena/arena.h"

/* Gives back about `wanted` bytes, and returns whether it gave any.  `for_long` says that they have been
 * unused for a while.  Under the arena's lock, as is the next. */
bool arena_purge(struct arena *arena, struct call *call, size_t wanted, bool for_long);

/* Unmaps the empty heaps that hold no memory, but for the first of each kind if `keep_first`. */
void arena_unmap_empty_heaps(struct arena *arena, bool keep_first);
