/* Room for span records, in the metadata at a heap's low end.  Under the arena's lock. */
#pragma once

#include "libmcheck/pages/heap.h"

/* `size` zeroed bytes at a cache line; NULL if the heap has no room. */
void *records_allocate(struct heap *heap, size_t size);
void records_free(struct heap *heap, void *record, size_t size);

/* Gives back the pages that hold no record. */
void records_purge(struct heap *heap);
