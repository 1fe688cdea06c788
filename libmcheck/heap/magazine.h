/* A magazine: a bounded queue of free slots of one class, which is also the short quarantine.  free adds at
 * the back and malloc takes from the front, but never the last `held_back`.  Slots from the arena go in at
 * the front, so only later frees can push a freed slot towards its next use. */
#pragma once

#include "libmcheck/heap/arena.h"

enum { MOST_MAGAZINE_SLOTS = 128 };

struct magazine {
    uint32_t front, back; /* they wrap */
    uint16_t held_back;
    uint16_t batch; /* of the next refill; it starts small, so that a short process touches few pages */
    uint32_t mask;  /* the capacity, less one */
    struct cached_slot *slots;
    uint32_t slot_size;
    uint32_t last_seen; /* front + back, when the last period ended */
};

HOT_INLINE uint32_t magazine_count(const struct magazine *magazine)
{
    return magazine->back - magazine->front;
}

HOT_INLINE bool magazine_can_take(const struct magazine *magazine)
{
    return magazine_count(magazine) > magazine->held_back;
}

HOT_INLINE bool magazine_is_full(const struct magazine *magazine)
{
    return magazine_count(magazine) > magazine->mask;
}

HOT_INLINE struct cached_slot magazine_peek(const struct magazine *magazine)
{
    return magazine->slots[magazine->front & magazine->mask];
}

/* The two ends are stored atomically only so that statistics may read them from another thread. */
HOT_INLINE void magazine_drop_front(struct magazine *magazine)
{
    __atomic_store_n(&magazine->front, magazine->front + 1, __ATOMIC_RELAXED);
}

HOT_INLINE void magazine_add(struct magazine *magazine, struct cached_slot slot)
{
    uint32_t back = magazine->back;
    magazine->slots[back & magazine->mask] = slot;
    __atomic_store_n(&magazine->back, back + 1, __ATOMIC_RELAXED);
}

/* How many slots a magazine of this class holds. */
size_t magazine_capacity(unsigned size_class);

void magazine_init(struct magazine *magazine, unsigned size_class, struct cached_slot *slots);

/* Fills it, at most to half.  Returns false if it is left empty; with memory short, it may hold too few to
 * keep any back. */
bool magazine_refill(struct magazine *magazine, unsigned size_class, struct arena *arena, struct call *call);

/* Returns the oldest slots to their arenas: down to half, or all. */
void magazine_spill(struct magazine *magazine, struct call *call);
void magazine_drain(struct magazine *magazine, struct call *call);
