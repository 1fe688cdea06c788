/* Arrays with an element for each block or node, of which there may be none, or hundreds of millions. */
#pragma once

#include <stddef.h>

/* Zeroed, never NULL, and for g_free.  A large one asks for huge pages, since it is indexed at random. */
void *array_allocate(size_t count, size_t element_size);

#define ARRAY_OF(type, count) ((type *)array_allocate(count, sizeof(type)))
