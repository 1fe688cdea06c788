/* Slots leave their arena, and come back to it, in batches.  Each function takes the lock that it needs. */
#pragma once

#include "libmcheck/arena/arena.h"

/* Takes up to `count` slots of a class, and returns how many: none if memory has run out. */
size_t arena_take_slots(struct arena *arena, struct call *call, unsigned size_class,
                        struct cached_slot *slots, size_t count);

/* Returns free slots, and freed large blocks, each to its own arena. */
void arena_give_slots(struct call *call, const struct cached_slot *slots, size_t count);

/* For memory contexts, which take a span with all its slots and give it back when none is live. */
struct span *arena_take_whole_span(struct arena *arena, struct call *call, unsigned size_class,
                                   uint32_t context);
void arena_give_whole_span(struct call *call, struct span *span);
