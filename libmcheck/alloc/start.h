/* Brings the heap up.  It asks the kernel for no memory, and so cannot fail. */
#pragma once

#include "libmcheck/pages/settings.h"

void heap_start(const struct settings *chosen, uint64_t random);
