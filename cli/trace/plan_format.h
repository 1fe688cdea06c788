/* What `heapward replay` tells the replayer, and what it hears back.  The two are built together, and a plan
 * lives only in a scratch file, so this is no stored format.
 *
 * A plan is a header, then pages of steps; each lane (a thread, as in lanes.h) has a list of pages.  A cell
 * is an entry in the replayer's array of pointers to live blocks.  The trace's time is cut into rounds, which
 * all lanes finish before any starts the next, and a cell is not reused within a round.  So a thread that
 * must free another's block just waits until the cell is full. */
#pragma once

#include <stdint.h>

enum { PLAN_PAGE_STEPS = 1023 };

enum step_kind {
    STEP_END,
    STEP_MALLOC, /* these four put `amount` bytes in `cell` */
    STEP_CALLOC,
    STEP_ALIGNED,
    STEP_REALLOC, /* of the block that STEP_TAKE took, if any */
    STEP_TAKE,    /* empties `cell`, whose block has `amount` bytes, for the next STEP_REALLOC */
    STEP_FREE,
    STEP_ENTER,      /* starts a round: waits until all lanes together have made `amount` STEP_LEAVEs */
    STEP_LEAVE,      /* the lane has finished this round */
    STEP_NEW_THREAD, /* the lane goes on in another thread */
};

struct step {
    uint8_t kind, alignment_log2;
    uint32_t cell;
    uint64_t amount;
};

struct plan_page {
    uint64_t next; /* its offset in the file */
    struct step steps[PLAN_PAGE_STEPS];
};

/* The first page of lane N is page N after the header. */
struct plan_header {
    uint64_t lanes, cells;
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
