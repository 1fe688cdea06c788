/* A heap: one reserved range, from which spans take granules.  Two bitmaps say which granules are in use
 * and which are free but still resident, so freed neighbours coalesce by themselves.  Everything here runs
 * under the arena's lock. */
#pragma once

#include "libmcheck/format/layout.h"

#define NO_GRANULE SIZE_MAX
#define HUGE_PAGE (2 * MIB)

/* What the allocator keeps about a heap and readers do not need.  It follows the header. */
struct heap_books {
    /* No run this long is free, or dirty; these save searching a full heap again and again. */
    size_t no_free_run, no_dirty_run;
    size_t huge_from;      /* granules from here to `committed` may be in huge pages */
    bool guards_by_advice; /* in a guarded heap: MADV_GUARD_INSTALL, not protection */
    bool guards_failed;    /* the kernel no longer does that here, so the heap takes no new blocks */

    /* The area of span records, in lines: see records.c. */
    char *records;
    uint64_t *record_map;
    size_t record_lines, record_mark, record_rover, record_lines_freed;
};

static inline struct heap_books *heap_books(struct heap *heap)
{
    return (struct heap_books *)(heap + 1);
}

static inline char *heap_granule(const struct heap *heap, size_t granule)
{
    return heap->data + granule * GRANULE;
}

static inline size_t heap_granule_of(const struct heap *heap, const char *address)
{
    return (size_t)(address - heap->data) / GRANULE;
}

/* Relaxed: whoever marks it then closes the gates, under the lock that reopening them takes. */
static inline bool heap_is_corrupt(const struct heap *heap)
{
    return __atomic_load_n(&heap->corrupt, __ATOMIC_RELAXED);
}

/* `size` is of the granules, and a multiple of span_step(). */
struct heap *heap_create(uint16_t arena, enum heap_kind kind, size_t size);
bool heap_destroy(struct heap *heap);

/* The lowest run of `count` free granules, or of dirty ones; or NO_GRANULE. */
size_t heap_find(struct heap *heap, size_t count, bool dirty);

enum huge_pages {
    HUGE_NEVER,
    HUGE_BEHIND, /* merge the pages that are full, which costs a copy but no memory */
    HUGE_AHEAD,  /* fault whole huge pages in, of which the last is half wasted */
};

/* Makes the granules below `limit` usable. */
bool heap_grow(struct heap *heap, size_t limit, enum huge_pages huge);

/* Marks a free run as used, and returns how many of its granules were dirty. */
size_t heap_take(struct heap *heap, size_t first, size_t count);

void heap_give(struct heap *heap, size_t first, size_t count, bool dirty);
