/* The pool of guarded blocks.  Each has pages of its own, with its end (or its start) against a page that
 * faults.  Once it is freed its own pages fault too, and its addresses are not used again until a great many
 * more have been freed.  The system calls that open and close a block's pages are made with no lock held.
 *
 * The pool's arena also has ordinary heaps, for the padded blocks of suspect sites (suspects.h). */
#pragma once

#include "libmcheck/arena/arena.h"
#include "libmcheck/arena/block.h"

/* Why a block is to be guarded. */
enum guard_reason {
    GUARD_NONE,
    GUARD_SAMPLED,   /* by the fast level: choice.h */
    GUARD_CHOSEN,    /* by the full level: likewise */
    GUARD_SUSPECT,   /* after a finding: suspects.h */
    GUARD_REQUESTED, /* by guard_site, or the guard level */
};

struct guard_order {
    enum guard_reason reason;
    size_t size, alignment;
    bool before;  /* the guard touches the block's start, and not its end */
    size_t spare; /* closed bytes on each side, beyond the usual page */
};

/* A span of one unused slot for the block.  NULL if that would pass a limit on memory, mappings or address
 * space. */
struct span *pool_take(struct call *call, const struct guard_order *order);

/* Frees a claimed block. */
void pool_release(struct call *call, const struct block *block, struct origin origin);

/* Gives up the addresses of all freed blocks, when address space is short. */
void pool_forget_freed(struct call *call);

size_t pool_live_blocks(void);

/* Whether live blocks take half of what some limit allows. */
bool pool_is_crowded(void);

/* Whether a requested guard has been refused for a limit's sake. */
bool pool_has_refused(void);

/* Whether the address lies in pages of this span that are meant to be accessible. */
bool pool_is_open(const struct span *span, const void *address);

/* Opens one guard page, so that the program can go on.  `span` may be NULL.  Under the pool's lock. */
bool pool_lift(struct heap *heap, struct span *span, char *page);

/* Makes a lifted page read-only, so that a bad read does not hide a later write.  Under the lock. */
void pool_watch_for_writes(const struct span *span, char *page);

/* Lifts every guard that takes up a mapping, unless any was requested.  The blocks keep their canaries, and
 * are poisoned when they are freed. */
void pool_disarm(void);

void pool_in_forked_child(void);
