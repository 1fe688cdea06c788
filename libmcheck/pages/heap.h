/* A heap: one reserved range of addresses, from which spans take granules.  One bitmap marks the granules in
 * use, and another the dirty ones, which are free but still resident.  Freed neighbours thus need no merging.
 * Everything here runs under the arena's lock. */
#pragma once

#include "libmcheck/format/layout.h"

#define NO_GRANULE SIZE_MAX
#define HUGE_PAGE (2 * MIB)
#define METADATA_STEP (256 * KIB) /* in which span records are committed */

/* The part of a heap's header that is not in the format, since no reader of a core needs it. */
struct heap_private {
    /* The shortest runs of free and of dirty granules that a search has failed to find since any were freed.
     */
    size_t no_free_run, no_dirty_run;
    size_t huge_from;      /* granules from here to `committed` may be in huge pages */
    size_t merge_from;     /* merging granules below this would copy a parent's pages, or fill holes */
    bool guards_by_advice; /* in a guarded heap: MADV_GUARD_INSTALL, not protection */
    bool guards_failed;    /* the heap takes no new blocks, since its guards can no longer be relied on */
    bool is_disarmed;      /* they have all been lifted */

    /* The area for span records, measured in cache lines: see records.c. */
    char *records;
    uint64_t *record_map;
    size_t record_lines;
    size_t record_mark;        /* no line from here on is in use */
    size_t record_rover;       /* where the next search starts */
    size_t record_lines_freed; /* since the search last went back to the start */
};

static inline struct heap_private *heap_private(struct heap *heap)
{
    return (struct heap_private *)(heap + 1);
}

static inline char *heap_granule(const struct heap *heap, size_t granule)
{
    return heap->data + granule * GRANULE;
}

static inline size_t heap_granule_of(const struct heap *heap, const char *address)
{
    return (size_t)(address - heap->data) / GRANULE;
}

/* Relaxed: a thread empties its set when it next opens its gate, which takes a lock (cache/threads.h).
 */
static inline bool heap_is_corrupt(const struct heap *heap)
{
    return __atomic_load_n(&heap->corrupt, __ATOMIC_RELAXED);
}

/* `size` is of the granules, and a multiple of span_step(). */
struct heap *heap_create(uint16_t arena, enum heap_kind kind, size_t size);
bool heap_destroy(struct heap *heap);
/* Makes the first `lines` cache lines of the area for span records usable. */
bool heap_commit_records(struct heap *heap, size_t lines);

/* The lowest run of `count` free granules, or of dirty ones; or NO_GRANULE. */
size_t heap_find(struct heap *heap, size_t count, bool dirty);

enum huge_pages {
    HUGE_NEVER,
    HUGE_BEHIND, /* merge the pages that are full, which costs a copy but no memory */
    HUGE_AHEAD,  /* fault whole huge pages in, of which the last is half wasted */
};

/* Makes the granules below `limit` usable. */
bool heap_grow(struct heap *heap, size_t limit, enum huge_pages huge);

void heap_after_fork(struct heap *heap);

/* Marks a free run as used, and returns how many of its granules were dirty. */
size_t heap_take(struct heap *heap, size_t first, size_t count);

void heap_give(struct heap *heap, size_t first, size_t count, bool dirty);
