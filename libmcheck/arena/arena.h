/* An arena: a lock, and the heaps and spans under it. */
#pragma once

#include "libmcheck/arena/call.h"
#include "libmcheck/arena/span.h"
#include "libmcheck/pages/heap.h"
#include "libmcheck/rt/os/lock.h"

/* Each time an arena grows by this much, some of its free memory goes back to make up for it. */
#define GROWTH_STEP MIB

struct arena {
    struct arena_record record;
    struct lock lock __attribute__((aligned(CACHE_LINE)));

    /* An empty span keeps its words and its poison, and so still catches errors, until its granules are
     * wanted for something else or go back to the kernel.  Then it is dissolved. */
    struct span_queue empty[HEAP_KINDS];
    struct span_queue thinnable; /* spans that are mostly free, and have not been taken from since */
    struct span *last_large;     /* the large block freed last: in quarantine until the next one */

    bool serves_contexts;
    bool is_thinning;    /* and will be until no span is thinnable */
    uint32_t generation; /* counts the resets of contexts; what one frees waits until the next */

    size_t span_bytes[HEAP_KINDS]; /* in spans, empty ones included */
    size_t dirty_bytes;            /* in no span, but not given back */
    size_t issued_bytes;           /* in slots that are live, cached or retired */
    size_t thinned_bytes;          /* in slots that are FREE_THINNED */
    size_t least_idle;             /* the lowest that arena_idle_bytes has been in this period */
    size_t inherited_bytes;        /* of dense spans, when this process was forked */
    size_t peak_bytes;             /* the highest that arena_held_bytes has been */
    size_t settled_peak; /* `peak_bytes`, when idle memory was last given back to offset new growth */

    struct {
        struct span *partial; /* two rings: spans with some slots free, and spans with all free */
        struct span *empty;
        bool has_had_a_span;
    } classes[CLASSES];
};

/* A handler may take the fallback arena's lock whatever the code that it interrupted holds, so no handler may
 * interrupt that lock's holder. */
void arena_lock_fallback(struct arena *arena);
void arena_unlock_fallback(struct arena *arena);

static inline void arena_lock(struct arena *arena)
{
    if (unlikely(arena->record.id == FALLBACK_ARENA))
        arena_lock_fallback(arena);
    else
        lock(&arena->lock, RANK_ARENA);
}

static inline void arena_unlock(struct arena *arena)
{
    if (unlikely(arena->record.id == FALLBACK_ARENA))
        arena_unlock_fallback(arena);
    else
        unlock(&arena->lock, RANK_ARENA);
}

/* Relaxed, as in heap_is_corrupt. */
static inline bool arena_is_corrupt(const struct arena *arena)
{
    return __atomic_load_n(&arena->record.corrupt, __ATOMIC_RELAXED);
}

static inline bool arena_serves_malloc(const struct arena *arena)
{
    return !arena->serves_contexts && arena->record.id != POOL_ARENA && !arena_is_corrupt(arena);
}

/* Free memory that could go back to the kernel.  Under the lock. */
static inline size_t arena_idle_bytes(const struct arena *arena)
{
    return arena->dirty_bytes + arena->empty[HEAP_DENSE].bytes + arena->empty[HEAP_SPARSE].bytes;
}

/* In spans or dirty, and not thinned.  Under the lock. */
static inline size_t arena_held_bytes(const struct arena *arena)
{
    return arena->span_bytes[HEAP_DENSE] + arena->span_bytes[HEAP_SPARSE] + arena->dirty_bytes -
           arena->thinned_bytes;
}

/* Called as a memory context is reset. */
void arena_start_generation(struct arena *arena);

/* The span that has been empty longest, but for the large block in quarantine; or NULL.  Under the lock. */
static inline struct span *arena_oldest_empty(const struct arena *arena, enum heap_kind kind)
{
    struct span *span = arena->empty[kind].oldest;
    return span && span == arena->last_large ? span->newer : span;
}

/* Whether a context's empty span must not be used again yet.  Under the lock. */
bool arena_quarantines(const struct arena *arena, const struct span *span);

/* The rest are called under the lock.  The first files a span that has just become empty. */
void arena_add_empty(struct arena *arena, struct span *span);
void arena_remove_empty(struct arena *arena, struct span *span);

/* These tell `call`, and so alloc/idle.c, that the arena has put more memory to use, or has more lying idle.
 */
void arena_note_use(struct arena *arena, struct call *call);
void arena_note_emptied(const struct arena *arena, struct call *call);
