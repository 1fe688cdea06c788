/* Monotonic time, straight from the vDSO: libc's clock_gettime is often interposed by code that allocates. */
#pragma once

#include <stdint.h>

uint64_t clock_nanoseconds(void);

/* Cheaper, and good to a few milliseconds.  It wraps, so compare differences. */
uint32_t clock_milliseconds(void);
