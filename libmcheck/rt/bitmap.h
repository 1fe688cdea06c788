/* Runs of bits.  Ranges are [first, limit), and a search that finds nothing returns `limit`. */
#pragma once

#include "libmcheck/rt/base.h"

/* Returns how many of the bits changed. */
size_t bitmap_assign(uint64_t *map, size_t first, size_t limit, bool value);

size_t bitmap_next(const uint64_t *map, size_t first, size_t limit, bool value);

/* The start of the lowest run of `count` bits of this value. */
size_t bitmap_find_run(const uint64_t *map, size_t first, size_t limit, size_t count, bool value);

/* Just past the highest bit below `limit` that has this value; 0 if none has. */
size_t bitmap_end_of_last(const uint64_t *map, size_t limit, bool value);
