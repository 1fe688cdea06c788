/* What lies at any address at all, for reports and questions.  This is slow, but the answer cannot change
 * while it is held: the lock of the arena, or of the mapped blocks, is taken. */
#pragma once

#include "libmcheck/format/layout.h"

struct place {
    struct arena *arena; /* locked, or NULL */
    struct heap *heap;   /* whose reserved range holds the address, or NULL */
    bool in_granules;    /* the address is in the heap's committed granules */
    struct span *span;   /* or NULL */
};

void place_lock(const void *address, struct place *place);
void place_unlock(struct place *place);

/* The span whose granules are nearest below the address, or else nearest above; NULL in an empty heap. */
struct span *place_nearest_span(const struct place *place, const void *address);

/* Marks corrupt the arena that holds the address; in the fallback arena, only that heap.  Returns the
 * arena's id, or NO_ARENA if the address is in none or in the pool. */
unsigned place_mark_corrupt(const void *address);
