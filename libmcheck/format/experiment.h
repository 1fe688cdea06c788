/* The file through which `heapward run --deep` directs one run of a command, and learns what each of its
 * processes did.  It lies beside the journal, and every process maps it.  As with the journal, the layout is
 * free to change.  Stacks are named by their fingerprints. */
#pragma once

#include <stdint.h>

#define EXPERIMENT_FILE "experiment"

enum { MOST_LISTED = 2048, MOST_OBSERVED = 16384, OBSERVED_TEXT = 256 };

struct stack_list {
    uint32_t count; /* may pass MOST_LISTED; the rest are lost */
    uint64_t stacks[MOST_LISTED];
};

/* A read past the end of a block that was not aligned.  The lack of alignment may be all that is wrong. */
struct suspect {
    uint64_t stack, size; /* of the block */
    uint64_t instruction; /* the fingerprint of a stack of that one frame */
};

struct suspect_list {
    uint32_t count; /* as above */
    struct suspect suspects[MOST_LISTED];
};

/* Puts all bytes of all new blocks in one order: by stack, then by offset, then by block. */
struct byte_rank {
    uint64_t stack;
    uint64_t offset;
    uint64_t block; /* counted from 1, for each stack in each process */
};

struct plan {
    uint8_t includes_system; /* else the blocks of system programs are left alone, as are their processes */
    uint8_t lists_stacks;    /* in the journal */

    /* New bytes that rank below `limit` hold `fill`, unless their stack is `settled`.  The others hold 0. */
    uint8_t fill;
    struct byte_rank limit;
    struct stack_list settled;
    uint64_t most_bytes; /* a process that has asked for more, all told, has run away and is ended; or 0 */

    /* A process guards this many blocks, and then a share of each stack's, which falls as their number grows.
     */
    uint64_t guards;
    uint8_t alignment;           /* of guarded blocks, unless their stack is `exempt` */
    struct stack_list exempt;    /* these keep malloc's own */
    struct suspect_list watched; /* to be reported if they recur */
};

enum { ALLOCATION_GROUPS = 64, WORD_GROUPS = 256 };

/* What a process did, as sums and hashes.  There are many so that a clock or a process ID spoils only some.
 */
enum aspect {
    ASPECT_ENDING,                             /* 0 unless it exited */
    ASPECT_WORDS,                              /* of its output, each in the group of its position */
    ASPECT_BYTES = ASPECT_WORDS + WORD_GROUPS, /* of its output, in any order */
    ASPECT_TEXT,                               /* the same without digits and spaces */
    ASPECT_ALLOCATIONS,                        /* stacks and sizes, in any order, grouped by stack */
    ASPECTS = ASPECT_ALLOCATIONS + ALLOCATION_GROUPS
};

struct observation {
    uint32_t process;
    uint32_t command_size;
    uint64_t command_hash; /* of more than `command` holds */
    uint64_t blocks, bytes;
    char program[OBSERVED_TEXT];
    char command[OBSERVED_TEXT]; /* words, each ended by a NUL */
    uint64_t aspects[ASPECTS];
};

enum shortfall {
    SHORT_OF_GUARDS = 1 << 0,
    SHORT_OF_FILL = 1 << 1,  /* huge blocks were filled only in part */
    SHORT_OF_WATCH = 1 << 2, /* this processor cannot step through a program */
};

struct outcome {
    uint32_t shortfalls; /* enum shortfall */
    uint32_t observed;   /* processes; may pass MOST_OBSERVED */
    /* Of the blocks from the stack in `limit`: the largest size, the highest number, and the one in `limit`.
     */
    uint64_t largest, most_blocks;
    uint64_t block_address, block_size;
    struct suspect_list suspects;
    struct stack_list blamed; /* their blocks were not aligned, and were at hand when something went wrong */
};

struct experiment {
    struct plan plan;
    struct outcome outcome;
    struct observation observations[MOST_OBSERVED];
};
