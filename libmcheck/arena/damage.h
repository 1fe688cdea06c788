/* What follows a failed check, inside the heap: a closer look, and what becomes of the slot.  A damaged slot
 * is retired, and stays as evidence.  Past a bound on evidence it is mended and used again instead, so a bug
 * that recurs for ever costs no more memory. */
#pragma once

#include "libmcheck/arena/arena.h"
#include "libmcheck/arena/block.h"

/* Looks closely at a slot that failed a quick check.  True, with the finding in `call`, if it is damaged. */
bool damage_examine(struct call *call, const struct span *span, size_t index, uint32_t word,
                    enum moment moment);

/* Whether there is room to keep this slot as evidence; if so the room is taken. */
bool damage_may_retire(struct span *span);

/* Rewrites the canaries around a slot. */
void damage_mend(const struct span *span, size_t index);

/* For a damaged free slot that nobody else can take: retires it and returns true, or else mends it. */
bool damage_retire_free_slot(struct span *span, size_t index);

/* The last look at free slots that their span holds, before their pages go.  The first that is damaged fails
 * `call`.  Returns false if it has been retired, so that its page must stay.  Under the arena's lock. */
bool damage_verify_free_slots(struct arena *arena, struct call *call, struct span *span, size_t index,
                              size_t limit);

/* What format/ knows of a block, for a finding that damages nothing. */
struct block_record damage_record_of(const struct block *block);
