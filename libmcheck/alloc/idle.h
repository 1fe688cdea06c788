/* When idle memory goes back to the kernel.  Every such decision is made here, on one of four occasions:
 * - a free leaves an arena, or the cache of mappings, with more than it may keep;
 * - an arena grows although memory lies idle or scattered, which evidently does not suit the new requests;
 * - a period ends, in the whole of which some memory went unused;
 * - the program asks, or an allocation has failed. */
#pragma once

#include "libmcheck/arena/call.h"
#include "libmcheck/format/layout.h"

enum { PERIOD_MILLISECONDS = 250, SHORTEST_INTERVAL = 16 /* between ticks, in allocations */ };

/* The first two occasions, from what `call` has noted.  It holds no lock. */
void idle_review(struct call *call);

/* Whether a mapped block that is being freed should wait in the cache. */
bool idle_may_cache(const struct span *span);

/* Ends a period if one is over.  The thread has made `allocations` since its last tick. */
void idle_at_tick(struct call *call, uint32_t now, uint64_t allocations);

/* The program has set its limit on address space, against which freed blocks' reservations would count. */
void idle_note_address_limit(void);

/* Gives back every cached slot and idle page that this thread can reach, but for `pad` bytes an arena.  If
 * `desperate`, the quarantines go too.  Returns whether any memory went back. */
bool idle_give_back_all(struct call *call, size_t pad, bool desperate);
