/* The slow path of free. */
#pragma once

#include "libmcheck/alloc/sizes.h"
#include "libmcheck/arena/call.h"

/* Checks the pointer and the block, and frees it.  A block that is damaged or released in the wrong way is
 * freed all the same; a pointer that is not a block's changes nothing. */
void heap_release(struct call *call, void *pointer, enum family family, size_t given_size);
