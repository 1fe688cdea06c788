/* Where an arena's spans come from and go to: finding granules for a new one, making heaps, and dissolving an
 * empty one, which frees its granules.  Everything here runs under the arena's lock. */
#pragma once

#include "libmcheck/arena/arena.h"

/* No span in a heap is longer. */
#define LONGEST_SPAN (128 * MIB)

/* Granules and a record that have been set aside for a span. */
struct span_room {
    struct heap *heap;
    struct span *record;
};

/* Sets aside room for `plan->length` bytes, and fills in `plan->start`.  Memory that is still resident is
 * preferred, and an empty span is dissolved before the arena grows. */
bool granules_reserve(struct arena *arena, struct call *call, enum heap_kind kind, struct span_plan *plan,
                      struct span_room *room);

/* Makes the arena's first heap of this kind, if it has none, ahead of the first span. */
void granules_prepare(struct arena *arena, enum heap_kind kind);

/* Makes the span, and shows it to the page map and to readers. */
struct span *granules_make_span(const struct span_room *room, const struct span_plan *plan);

/* Verifies an empty span's poison, and frees its granules.  If it is damaged `call` fails, and the span may
 * stay; either way it is no longer among the empty ones.  `call` must not have failed already. */
void granules_dissolve_span(struct arena *arena, struct call *call, struct span *span);

/* The rest change the length of a large span, whose word is busy. */

/* Whether any granules that it would gain are free and resident. */
bool granules_are_resident(const struct span *span, size_t length);

/* Makes them free and usable, dissolving empty spans.  False if anything else is there. */
bool granules_free_after(struct arena *arena, struct call *call, const struct span *span, size_t length);

/* Only after one of the two above has returned true for this length. */
void granules_resize_span(struct arena *arena, struct span *span, size_t length);

/* A forked child gets huge pages only once it has itself grown as much as a new process must. */
void granules_after_fork(struct arena *arena);
