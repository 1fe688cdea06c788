/* Giving a heap's free memory back to the kernel.  Under the arena's lock. */
#pragma once

#include "libmcheck/pages/heap.h"

/* Of `top_size` free bytes, how many to give back.  None below `threshold`; otherwise all
 * but `pad`, in whole steps.  The result never exceeds `top_size`, whatever the other numbers are. */
size_t trim_length(size_t top_size, size_t threshold, size_t pad, size_t step);

/* The free bytes above the heap's last span that have not been given back. */
size_t heap_top_size(const struct heap *heap);

/* Gives back the last `length` bytes of those.  Refuses, and changes nothing, if the length is not whole
 * steps or would reach below the top, into a span. */
bool heap_shrink(struct heap *heap, size_t length);

/* Gives back whole pages inside a span.  False if the kernel refuses, as it does for locked memory. */
bool heap_purge_in_span(struct heap *heap, char *start, size_t length);

/* Gives back about `wanted` bytes, from the top first and then from between spans.  Returns how many bytes
 * stopped being dirty.  `for_long` says that they have been unused for a while. */
size_t heap_trim(struct heap *heap, size_t wanted, bool for_long);
