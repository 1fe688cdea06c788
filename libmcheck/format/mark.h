/* Finds the blocks that no root leads to.  The scan is conservative: any aligned word that holds an address
 * inside a live block keeps that block alive.  If that leaves blocks unreached, a slower pass also looks for
 * disguised pointers: those with a tag in their top bits, and those at unaligned addresses.
 *
 * Nothing here allocates or recurses, so the same code runs in a process that is exiting and over a core. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MARK_NO_BLOCK UINT32_MAX

enum { MARK_REGION_SHIFT = 40 }; /* addresses are sifted by the terabyte that they lie in */

/* The order matters: a pass changes only the marks that come before those that it hands out. */
enum mark {
    MARK_UNSEEN,
    MARK_FOLLOWER, /* only during mark_leaks: lost, and reached from a leader */
    MARK_LEADER,   /* only during mark_leaks: lost, and reached from no earlier leader */
    MARK_DIRECT,   /* lost, and no other lost block leads to it; or the head of such a cycle */
    MARK_IN_CYCLE, /* only during mark_leaks: reached from a direct leak, and leads back to it */
    MARK_INDIRECT, /* lost, and reached from a direct leak */
    MARK_REACHABLE,
    MARK_IGNORED, /* set by the caller, on a number that is not a live block */
};

enum pointer_form {
    POINTERS_PLAIN = 1 << 0,
    POINTERS_DISGUISED = 1 << 1,
    POINTERS_ALL = POINTERS_PLAIN | POINTERS_DISGUISED
};

struct block_origin {
    uint64_t size;
    uint32_t stack; /* stacks are numbered as they are first seen; 0 is unknown */
};

struct marker {
    /* The blocks, numbered from 0. */
    uint32_t count;
    void *context;
    /* The block that a pointer to `address` keeps alive, or MARK_NO_BLOCK. */
    uint32_t (*find)(void *context, uint64_t address);
    struct block_origin (*origin)(void *context, uint32_t block);
    /* Calls mark_bytes on each readable part of the block. */
    void (*scan)(struct marker *marker, uint32_t block);
    /* Calls mark_bytes or mark_block on every root.  It may be called twice. */
    void (*scan_roots)(struct marker *marker);
    /* Optional: hears of each disguised pointer that saved a block from being lost. */
    void (*found_disguised)(void *context, uint64_t address);

    /* The caller's memory, of `count` elements each.  `marks` starts as MARK_UNSEEN or MARK_IGNORED, and the
     * others as zeros.  The last two are touched only for lost blocks. */
    uint8_t *marks;
    uint32_t *pending;
    uint32_t *holders;  /* for an indirect leak: a lost block that points to it, nearer to a direct leak */
    uint8_t *referrers; /* how many pointers lost blocks have to this one, up to UINT8_MAX */

    /* The marker's own; zero at first. */
    uint64_t lowest, highest;    /* no address outside [lowest, highest] is worth looking up */
    bool regions[UINT8_MAX + 1]; /* nor one in a region without blocks, where most text would point */
    uint32_t pending_count;
    uint32_t scanning; /* the block whose pointers are being followed */
    uint8_t lost_mark; /* what mark_leaks is handing out, or MARK_UNSEEN while roots are followed */
    uint8_t seeking;   /* the forms that the current pass looks for */
};

/* Whether a pointer `offset` bytes into a block keeps it alive.  One just past the end does not, unless the
 * block is only a header of one word: `new T[0]` returns such a pointer. */
static inline bool mark_points_into(uint64_t offset, uint64_t size)
{
    return offset < size || (offset == size && (size == 0 || size == sizeof(uint64_t)));
}

/* Says that blocks lie in [start, end].  Before marking, call it for all of them, in address order. */
static inline void mark_add_range(struct marker *marker, uint64_t start, uint64_t end)
{
    if (marker->highest == 0)
        marker->lowest = start;
    marker->highest = end;
    for (uint64_t region = start >> MARK_REGION_SHIFT; region <= end >> MARK_REGION_SHIFT; region++)
        marker->regions[(uint8_t)region] = true;
}

/* Notes the blocks that these bytes point to.  They are a copy of the program's memory at `address`. */
void mark_bytes(struct marker *marker, uint64_t address, const void *bytes, size_t length);

/* Makes a root of one block. */
void mark_block(struct marker *marker, uint32_t block);

/* Gives MARK_REACHABLE to all that the roots lead to. */
void mark_reachable(struct marker *marker);

/* Follows any roots that were added since, then marks every block that is still unseen as MARK_DIRECT or
 * MARK_INDIRECT.  Freeing the direct leaks with all that they point to would leave no leak, and no smaller
 * set would do.  `forms` is the set of enum pointer_form that may link one lost block to another. */
void mark_leaks(struct marker *marker, unsigned forms);
