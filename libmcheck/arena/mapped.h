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

/* Gives a claimed block room for `room` bytes, perhaps at a new address.  False leaves it as it was. */
bool mapped_resize(struct span *span, size_t room);

/* Frees a claimed block. */
void mapped_release(struct call *call, const struct block *block, struct origin origin);

/* Takes out of the cache what was freed before `time`, or everything.  If `desperate`, the reserved addresses
 * go too.  Returns whether any memory went back. */
void mapped_purge_older(struct call *call, uint32_t time);
bool mapped_purge_all(struct call *call, bool desperate);

/* Takes out the oldest, unless it is the one in quarantine or the lock is taken. */
void mapped_purge_for_growth(struct call *call);

struct mapped_totals {
    size_t blocks, bytes; /* live */
    size_t peak_blocks, peak_bytes;
    size_t cached_blocks, cached_bytes;
};

struct mapped_totals mapped_totals(void);

void mapped_lock(void);
void mapped_unlock(void);

/* The span whose mapping, with its margins, holds the address; or NULL.  Under the lock. */
struct span *mapped_around(const void *address);
