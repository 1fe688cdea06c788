/* Finds the blocks that no root leads to.  The scan is conservative: any aligned word that holds an address
 * inside a live block keeps that block alive.  Nothing here allocates or recurses, so the same code runs in
 * a process that is exiting and over a core. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MARK_NO_BLOCK UINT32_MAX

/* The order matters: each pass claims the blocks whose mark is below its own. */
enum mark {
    MARK_UNSEEN,
    MARK_FOLLOWER, /* only during mark_leaks: lost, and reached from a leader */
    MARK_LEADER,   /* only during mark_leaks: lost, and reached from no earlier leader */
    MARK_DIRECT,   /* lost, and no other lost block leads to it; or the first block of such a cycle */
    MARK_INDIRECT, /* lost, and reached from a direct leak */
    MARK_REACHABLE,
    MARK_IGNORED, /* set by the caller, on a number that is not a live block */
};

struct marker {
    /* The blocks, numbered from 0. */
    uint32_t count;
    uint64_t lowest, highest; /* no address outside [lowest, highest] is worth looking up */
    void *context;
    /* The block that a pointer to `address` keeps alive, or MARK_NO_BLOCK. */
    uint32_t (*find)(void *context, uint64_t address);
    /* Calls mark_words on each readable part of the block. */
    void (*scan)(struct marker *marker, uint32_t block);

    /* The caller's memory, of `count` elements each.  `marks` starts as MARK_UNSEEN or MARK_IGNORED. */
    uint8_t *marks;
    uint32_t *pending;

    /* The marker's own; zero at first. */
    uint32_t pending_count;
    uint8_t lost_mark; /* what mark_leaks is handing out, or MARK_UNSEEN while roots are followed */
};

/* Whether a pointer `offset` bytes into a block keeps it alive.  One just past the end does not, unless the
 * block is only a header of one word: `new T[0]` returns such a pointer. */
static inline bool mark_points_into(uint64_t offset, uint64_t size)
{
    return offset < size || (offset == size && (size == 0 || size == sizeof(uint64_t)));
}

/* Notes the blocks that these bytes point to.  `bytes` holds a range that starts on a word boundary in the
 * program, and need not be aligned itself.  Call it for every root, then call mark_reachable. */
void mark_words(struct marker *marker, const void *bytes, size_t length);

/* Makes a root of one block. */
void mark_block(struct marker *marker, uint32_t block);

/* Follows the roots given so far.  More may be given afterwards. */
void mark_reachable(struct marker *marker);

/* Follows the roots, then marks every block that is still unseen as MARK_DIRECT or MARK_INDIRECT.  Freeing
 * the direct leaks with all that they point to would leave no leak, and no smaller set would do. */
void mark_leaks(struct marker *marker);
