/* When an arena's idle memory goes back to the kernel: at once past a threshold, and otherwise when a whole
 * period has gone by without a use for it.  Every arena follows the same rule. */
#pragma once

#include "libmcheck/arena/arena.h"

/* These three are under the arena's lock. */
void purge_after_free(struct arena *arena, struct call *call);
void purge_note_demand(struct arena *arena);

/* After a new span.  An arena that passes its peak while it holds idle memory evidently has no use for that
 * sort, and pays for its growth with some. */
void purge_after_growth(struct arena *arena, struct call *call);

/* Gives back, if `due`, what was idle all through the period. */
void purge_end_period(struct arena *arena, struct call *call, bool due);

/* Gives back all but `pad` bytes, and with no pad the address space of empty heaps too.  Returns whether
 * there was anything to give. */
bool purge_all(struct arena *arena, struct call *call, size_t pad);
