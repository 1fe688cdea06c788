/* Explains a memory fault by the heap.  A cause is claimed only on evidence: the faulting address lies in or
 * beside a block, or the pointer that the instruction followed is a value that the allocator wrote.
 *
 * This is pure code over callbacks, and allocates nothing, so it serves a core and a signal handler alike. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/format/instruction.h"
#include "libmcheck/rt/text/text.h"

/* A thread, as it was when it faulted. */
struct crash_state {
    enum instruction_set set;
    uint64_t registers[MAX_REGISTERS]; /* numbered as in instruction.h */
    uint64_t pc, stack_pointer;
    bool has_address; /* x86-64 gives none for a pointer that is not canonical, nor do qemu's cores */
    uint64_t address;
};

struct crash_block {
    struct block_record record;
    size_t link_size; /* if it is free: how many of its first bytes the allocator overwrote with its lists */
};

enum {
    FILL_SIZE = 16,
    NULL_REACH = 64 << 10, /* Linux maps nothing below this, by default */
};

struct crash_view {
    void *context;
    /* All `size` bytes at `address`, or NULL. */
    const void *(*read)(void *context, uint64_t address, size_t size);
    /* The block, live or free, that holds `address`; or else the nearest one, if that is within a page. */
    bool (*find_block)(void *context, uint64_t address, struct crash_block *block);

    /* Patterns of FILL_SIZE bytes, as in pattern.h, or NULL where the allocator writes none. */
    const uint8_t *poison; /* in freed blocks */
    const uint8_t *canary; /* around blocks */
    const uint8_t *junk;   /* in new blocks; the same as `poison` if they are handed out with it */
    bool has_links;        /* some block may have a `link_size` */
};

/* What libmcheck leaves in a new block, at a level of layout.h. */
struct patterns;
void crash_junk_of(const struct patterns *patterns, unsigned level, uint8_t junk[FILL_SIZE]);

enum crash_cause {
    CRASH_UNEXPLAINED,
    CRASH_NULL,
    CRASH_STACK_OVERFLOW,
    /* The rest are misuses of the heap.  In these two, the faulting address is: */
    CRASH_IN_FREED_BLOCK,
    CRASH_OUT_OF_BOUNDS,
    /* In these, the bad pointer was read: */
    CRASH_POINTER_FROM_FREED_BLOCK,
    CRASH_POINTER_FROM_OUT_OF_BOUNDS,
    CRASH_JUNK,   /* from a block that the program had not yet written */
    CRASH_POISON, /* from one of those three, and nothing shows which */
};

struct crash_explanation {
    enum crash_cause cause;
    bool has_pointer;
    uint64_t pointer;          /* what the instruction followed; or its index, if that is a fill */
    uint64_t address;          /* the faulting one, or where the pointer was read from; 0 if unknown */
    struct block_record block; /* that `address` is in or beside; BLOCK_NONE if unknown */
    bool is_inferred; /* the block holds the value and the thread was using it, but the read was not traced */
};

struct crash_explanation crash_explain(const struct crash_state *state, const struct crash_view *view);

/* Whether `value` is a word of the pattern, which may be NULL, give or take a field's offset; or an
 * int of it, widened. */
bool crash_is_pattern(const uint8_t *pattern, uint64_t value);

/* False unless the cause is a misuse.  The thread and the stack are left to the caller. */
bool crash_finding(const struct crash_explanation *explanation, struct finding *finding);

/* A sentence; nothing for CRASH_UNEXPLAINED. */
void crash_describe(const struct crash_explanation *explanation, struct text *text);

static inline bool crash_is_misuse(enum crash_cause cause)
{
    return cause >= CRASH_IN_FREED_BLOCK;
}
