/* A magazine: the free slots of one class that a set keeps at hand.  A freed slot first waits in a ring, the
 * short quarantine, until later frees push it out onto a stack.  malloc takes from the stack, so it gets the
 * most recently used slot that has left the ring. */
#pragma once

#include "libmcheck/arena/slots.h"

/* Enough for one magazine of each class. */
enum { MAGAZINE_PLACES = 4864 };

struct magazine {
    /* The stack grows down from `empty`, as far as `full`. */
    struct cached_slot *top, *empty, *full;
    struct cached_slot *ring; /* a place with no slot has no address */
    uint32_t ring_mask;       /* its length, less one */
    uint32_t frees;           /* counts them, and wraps; it picks the next place in the ring */
    uint32_t slot_size;
    uint32_t batch;     /* of the next refill; it starts small, so that a short process touches few pages */
    uint64_t last_seen; /* see magazine_was_idle */
} __attribute__((aligned(CACHE_LINE)));

HOT_INLINE bool magazine_can_take(const struct magazine *magazine)
{
    return magazine->top != magazine->empty;
}

HOT_INLINE bool magazine_is_full(const struct magazine *magazine)
{
    return magazine->top == magazine->full;
}

/* A closed magazine is both empty and full, so the hot path never uses it. */
static inline bool magazine_is_closed(const struct magazine *magazine)
{
    return magazine->full == magazine->empty;
}

HOT_INLINE struct cached_slot magazine_peek(const struct magazine *magazine)
{
    return *magazine->top;
}

/* The top and the ring's addresses are stored atomically only so that statistics may read them. */
HOT_INLINE void magazine_set_top(struct magazine *magazine, struct cached_slot *top)
{
    __atomic_store_n(&magazine->top, top, __ATOMIC_RELAXED);
}

HOT_INLINE void magazine_drop_top(struct magazine *magazine)
{
    magazine_set_top(magazine, magazine->top + 1);
}

/* The caller has checked that the magazine is not full. */
HOT_INLINE void magazine_add(struct magazine *magazine, struct cached_slot slot)
{
    struct cached_slot *top = magazine->top,
                       *place = &magazine->ring[magazine->frees++ & magazine->ring_mask];
    char *leaving = __atomic_load_n(&place->address, __ATOMIC_RELAXED);
    top[-1] = (struct cached_slot){leaving, place->word};
    if (likely(leaving))
        magazine_set_top(magazine, top - 1);
    place->word = slot.word;
    __atomic_store_n(&place->address, slot.address, __ATOMIC_RELAXED);
}

/* How many places a magazine of this class needs. */
size_t magazine_places(unsigned size_class);

/* `places` must be zeroed. */
void magazine_init(struct magazine *magazine, unsigned size_class, struct cached_slot *places);

/* Lets a drained magazine's stack hold its full bytes, halved so many times.  It closes if its slots are too
 * big for that. */
void magazine_limit(struct magazine *magazine, unsigned halvings);

/* Fills an empty stack, at most to half.  With memory short it cuts the quarantine short; false if even that
 * yields no slot. */
bool magazine_refill(struct magazine *magazine, unsigned size_class, struct arena *arena, struct call *call);

/* Return slots to their arenas: the older half of the stack, or all. */
void magazine_spill(struct magazine *magazine, struct call *call);
void magazine_drain(struct magazine *magazine, struct call *call);

/* Whether it has gone unused since this was last asked. */
bool magazine_was_idle(struct magazine *magazine);

/* Any thread may ask, and gets a number that was lately true. */
size_t magazine_count(const struct magazine *magazine);
