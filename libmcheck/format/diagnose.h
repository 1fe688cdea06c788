/* Turns what a span's bytes and words show into a finding: which bytes, which block, and whose fault.
 * These are pure functions of the view.  They fill in what the heap knows, and leave the moment, the thread
 * and the stack to the caller. */
#pragma once

#include "libmcheck/format/view.h"

/* Damage between two blocks may be one's overflow or the other's underflow. */
enum blame {
    BLAME_THIS,      /* the program has just passed us this block: blame it, and name the other */
    BLAME_LIKELIEST, /* a sweep in address order: report each piece of damage once, at its start */
};

/* Whether the canaries or the poison of slot `index`, whose word is `word`, are damaged. */
bool diagnose_slot(const struct span_view *span, size_t index, uint32_t word, enum blame blame,
                   struct finding *finding);

/* Why `address`, which is not the start of a live block, cannot be freed. */
void diagnose_free(const struct span_view *span, uint64_t address, struct finding *finding);

/* What an access to `address`, which is in no live block, has run out of or into. */
void diagnose_access(const struct span_view *span, uint64_t address, struct finding *finding);

/* A finding that names a damaged structure of ours. */
void diagnose_metadata(uint64_t address, uint16_t arena, const char *structure, struct finding *finding);
