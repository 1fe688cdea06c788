/* Checks on request: of the whole heap, or of one block. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/os/machine.h"

/* Verifies every block, reports what is new, and then halts if any of it calls for that.  Returns how many
 * pieces of damage there are, known ones included. */
size_t check_heap(struct caller caller, enum moment moment);

/* Checks one block without freeing it, and reports as free would.  Returns what is wrong, if anything. */
enum finding_kind check_block(void *pointer, struct caller caller);

extern HIDDEN bool pedantic;

/* From now on, every call to the allocator checks the whole heap first. */
void checks_become_pedantic(void);

static inline bool checks_are_pedantic(void)
{
    return __atomic_load_n(&pedantic, __ATOMIC_RELAXED);
}
