/* What `heapward replay` tells the replayer, and what it hears back.  The two are built together, and a plan
 * lives only in a scratch file, so this is no stored format.
 *
 * A plan is a header, then blocks of steps; each lane's blocks form a list.  A live block is in a slot.  The
 * trace's time is cut into rounds, which all lanes finish before any starts the next, and a slot is not
 * reused within a round.  So a thread that must free another's block just waits until the slot is full. */
#pragma once

#include <stdint.h>

enum { PLAN_BLOCK_STEPS = 1023 };

enum step_kind {
    STEP_END,
    STEP_MALLOC, /* these four put `amount` bytes in `slot` */
    STEP_CALLOC,
    STEP_ALIGNED,
    STEP_REALLOC, /* of the block in hand, if any */
    STEP_TAKE,    /* the block in `slot`, of `amount` bytes, into the hand */
    STEP_FREE,
    STEP_ENTER,      /* waits until `amount` turns are done */
    STEP_LEAVE,      /* ends the lane's turn in a round */
    STEP_NEW_THREAD, /* the lane goes on in another thread */
};

struct step {
    uint8_t kind, alignment_log2;
    uint32_t slot;
    uint64_t amount;
};

struct plan_block {
    uint64_t next; /* its offset in the file */
    struct step steps[PLAN_BLOCK_STEPS];
};

/* The first block of lane N is block N after the header. */
struct plan_header {
    uint64_t lanes, slots;
};

enum { ALLOCATOR_PATH_SIZE = 4096 };

/* The replayer writes this over the start of a second file. */
struct replay_report {
    uint64_t nanoseconds, cpu_nanoseconds;
    uint64_t peak_rss;                   /* bytes, above the level just before the first step */
    uint64_t failed_size;                /* of an allocation that failed, plus 1 */
    int32_t system_error;                /* an errno value, if the replayer could not set itself up */
    char allocator[ALLOCATOR_PATH_SIZE]; /* the file that malloc came from */
};
