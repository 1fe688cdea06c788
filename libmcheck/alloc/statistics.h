/* The heap's accounts, from counters rather than a walk.  Sizes are of slots, not of requests. */
#pragma once

#include "libmcheck/arena/arena.h"
#include "libmcheck/arena/mapped.h"

struct arena_statistics {
    size_t held;    /* in spans or dirty: all that has not been given back */
    size_t thinned; /* in spans, but given back */
    size_t peak;
    size_t issued; /* in slots that are live, cached or quarantined */
    size_t top;    /* dirty, above each heap's last span */
    size_t reserved, committed;
    size_t free_slots[CLASSES];       /* that the spans hold */
    size_t free_runs, free_run_bytes; /* dirty granules and freed large blocks */
    unsigned heaps, threads;
    bool corrupt;
};

struct heap_statistics {
    struct arena_statistics arenas;    /* added up */
    size_t cached_slots, cached_bytes; /* in magazines and the quarantine */
    struct mapped_totals mapped;
};

/* Adds an arena's accounts to `totals`.  The pool of guarded blocks counts as part of the first arena. */
void statistics_add_arena(struct arena *arena, struct arena_statistics *totals);

void statistics_of_heap(struct heap_statistics *statistics);
