/* The hot paths of the full level, on the same terms as hot.h: the whole job, or nothing.  While their gate
 * is open the poison is the canary, so a slot that has been freed is all one pattern and needs no canary
 * written when it is used again. */
#pragma once

#include "libmcheck/arena/call.h"

void *thorough_allocate(size_t size, enum family family, const struct caller *caller);
bool thorough_free(void *pointer, enum family family, size_t given_size, const struct caller *caller);

/* Moves a small block.  `size` is not 0. */
void *thorough_reallocate(void *pointer, size_t size, const struct caller *caller);
