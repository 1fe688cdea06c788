/* Suspect sites: the allocating stacks of blocks that the program has overrun, or written to after freeing
 * them. In a process that goes on, their later blocks are set apart, where the same mistake harms nothing.
 * They get guard pages until the write has been caught, and after that padding and a long quarantine. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/os/machine.h"

enum { MOST_SUSPECTS = 128, MOST_INHERITED = 64, MOST_PADDING = 256 << 10 };

/* This much is the same in every run, and so can be handed on to the next. */
struct suspect {
    uint64_t fingerprint; /* of the stack's innermost `depth` frames */
    uint32_t depth;
    uint32_t page_offset; /* of the first frame's return address */
    /* One frame may be a wrapper's, which serves the whole program, so then the size must match as well. */
    uint64_t smallest, largest;
    uint64_t padding;
    bool is_used_after_free;
};

/* Relaxed, as are the suspects' fields: a call that races with a change may act on either. */
extern HIDDEN size_t suspect_count;

bool suspects_may_include(uintptr_t return_address);

/* Whether any of them is known for a write after free. */
bool suspects_want_quarantine(void);

/* What is to be done for one block. */
struct precaution {
    size_t padding; /* 0 for nothing at all */
    bool guard, guard_before;
};

struct precaution suspects_search(const struct caller *caller, size_t size, bool takes_guard);

/* Whether this call's block is to be set apart.  It takes no lock of the heap. */
HOT_INLINE bool suspects_include(struct caller caller, size_t size)
{
    return unlikely(__atomic_load_n(&suspect_count, __ATOMIC_RELAXED) > 0) &&
           suspects_search(&(struct caller){caller.ip, caller.sp, caller.bp}, size, false).padding > 0;
}

/* What a finding says about one of its blocks.  False if it says nothing. */
bool suspect_from(const struct finding *finding, const struct block_record *block, struct suspect *suspect);

/* Adds a suspect, or widens it.  `finding` is what it came from, if the write is to be caught; else NULL.
 * Both of the first two mean that the suspect is in the table.  The caller holds the lock of the findings. */
enum suspicion { SUSPICION_IS_NEW, SUSPICION_IS_KNOWN, SUSPICION_HAS_NO_ROOM };
enum suspicion suspects_add(const struct suspect *suspect, const struct finding *finding);

/* Adds one from an earlier run, at start-up.  The oldest give way, since their code may long have been
 * rebuilt, and room stays for what this run will learn. */
void suspects_inherit(const struct suspect *suspect);
