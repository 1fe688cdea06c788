/* Arrays with an element for each block or node, of which there may be none, or hundreds of millions. */
#pragma once

#include <stddef.h>

/* Zeroed, never NULL, and for g_free.  A large one asks for huge pages, since it is indexed at random. */
void *array_allocate(size_t count, size_t element_size);

#define ARRAY_OF(type, count) ((type *)array_allocate(count, sizeof(type)))

/* For an array that is a mapping of its own, so that it grows without a copy, takes huge pages, and costs
 * nothing for its unused end.  Sizes are in bytes, and new ones are zeros; a size of 0 is no array.  Returns
 * where it now is, or NULL; after a failure it is as it was. */
void *array_remap(void *array, size_t old_size, size_t new_size);
