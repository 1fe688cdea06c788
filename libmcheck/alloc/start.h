/* Brings the heap up.  It needs no memory from the kernel, and so cannot fail. */
#pragma once

#include "libmcheck/pages/settings.h"

void heap_start(const struct settings *chosen, uint64_t random);
