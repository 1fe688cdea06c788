/* Very large blocks, each in a mapping of its own and in no arena.  A freed one waits in a bounded cache,
 * poisoned.  When it leaves, its addresses stay reserved and inaccessible for a while, so that a late use
 * faults and a second free is still recognised. */
#pragma once

#include "libmcheck/arena/block.h"
#include "libmcheck/arena/call.h"

/* On each side of a mapped block's span lie this many inaccessible bytes, where an overrun faults. */
#define MAPPED_MARGIN (64 * KIB)

/* A span of one unused slot that holds `room` bytes at this alignment, or NULL.  Only with `may_reuse` may
 * it come from the cache. */
struct span *mapped_take(struct call *call, size_t room, size_t alignment, bool may_reuse);

/* Gives a claimed block room for `room` bytes, perhaps at a new address; the old one is then that of a
 * block which `origin` has freed.  False leaves it as it was. */
bool mapped_resize(const struct block *block, size_t room, struct origin origin);

/* Frees a claimed block: into the cache, or else straight to a reservation. */
void mapped_release(struct call *call, const struct block *block, struct origin origin, bool cache);

/* Takes the oldest blocks out of the cache, until it is within both bounds or the next was freed less than
 * `least_age` milliseconds ago.  Returns whether it took any. */
bool mapped_evict(struct call *call, size_t blocks_kept, size_t bytes_kept, uint32_t least_age);
/* Gives back the pages of the block that was freed last, which stays in the cache. */
void mapped_hollow_out_newest(void);
/* Gives up the addresses of all the blocks that have left the cache. */
void mapped_unreserve_all(void);

struct mapped_totals {
    size_t blocks, bytes; /* live */
    size_t peak_blocks, peak_bytes;
    size_t cached_blocks, cached_bytes;
};

struct mapped_totals mapped_totals(void);

/* The span whose mapping, with its margins, holds the address; or NULL.  Under the lock. */
struct span *mapped_around(const void *address);
