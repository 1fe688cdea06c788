/* Brings the heap up.  It needs no memory from the kernel, and so cannot fail. */
#pragma once

#include "libmcheck/arena/call.h"
#include "libmcheck/pages/settings.h"

void heap_start(const struct settings *chosen, uint64_t random);

/* Does what the thread's first allocation would do besides taking a slot, so that forked children need not.
 */
void heap_warm_up(struct call *call);
