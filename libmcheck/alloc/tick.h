/* There is no background thread, so housekeeping is done inside malloc.  Each thread counts its allocations
 * down to a tick, at which it looks at the clock and may be due a guarded sample. */
#pragma once

#include "libmcheck/arena/call.h"

/* Counts one allocation on the slow path, by a thread that has a record.  Returns whether it is to be a
 * sample. */
bool tick_count(struct call *call);
