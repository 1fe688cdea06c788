#include "libmcheck/cache/magazine.h"

#include <string.h>

#define STACK_BYTES (64 * KIB)
#define RING_BYTES (8 * KIB)

enum { SMALL_SLOT = 96, SHORTEST_STACK = 2, LONGEST_STACK = 128, LONGEST_RING = 8 };

static size_t stack_length(size_t slot_size, size_t bytes)
{
    return clamp_size(bytes / slot_size, SHORTEST_STACK,
                      slot_size <= SMALL_SLOT ? LONGEST_STACK : LONGEST_STACK / 2);
}

static size_t ring_length(size_t slot_size)
{
    return (size_t)1 << floor_log2(clamp_size(RING_BYTES / slot_size, 1, LONGEST_RING));
}

size_t magazine_places(unsigned size_class)
{
    size_t slot_size = class_shapes[size_class].slot_size;
    return stack_length(slot_size, STACK_BYTES) + ring_length(slot_size);
}

void magazine_init(struct magazine *magazine, unsigned size_class, struct cached_slot *places)
{
    uint32_t slot_size = class_shapes[size_class].slot_size;
    struct cached_slot *end = places + stack_length(slot_size, STACK_BYTES);
    *magazine = (struct magazine){
        .top = end,
        .empty = end,
        .full = places,
        .ring = end,
        .ring_mask = (uint32_t)ring_length(slot_size) - 1,
        .slot_size = slot_size,
        .batch = 1,
    };
}

void magazine_limit(struct magazine *magazine, unsigned halvings)
{
    ASSERT(magazine_count(magazine) == 0);
    size_t slot_size = magazine->slot_size, bytes = STACK_BYTES >> halvings;
    /* end_quarantine moves the whole ring to the stack. */
    size_t length = max_size(stack_length(slot_size, bytes), ring_length(slot_size));
    magazine->full = magazine->empty - (halvings == 0 || slot_size <= 2 * bytes ? length : 0);
    magazine->batch = 1;
}

static size_t half_stack(const struct magazine *magazine)
{
    return (size_t)(magazine->empty - magazine->full) / 2;
}

/* Moves the ring's slots to an empty stack, with the oldest on top. */
static void end_quarantine(struct magazine *magazine)
{
    for (uint32_t age = 0; age <= magazine->ring_mask; age++) {
        struct cached_slot *place = &magazine->ring[(magazine->frees - 1 - age) & magazine->ring_mask];
        if (place->address) {
            ASSERT(!magazine_is_full(magazine));
            magazine->top[-1] = *place;
            magazine_set_top(magazine, magazine->top - 1);
            __atomic_store_n(&place->address, NULL, __ATOMIC_RELAXED);
        }
    }
}

bool magazine_refill(struct magazine *magazine, unsigned size_class, struct arena *arena, struct call *call)
{
    size_t wanted = magazine->batch;
    magazine->batch = (uint32_t)min_size(2 * wanted, half_stack(magazine));
    size_t count = arena_take_slots(arena, call, size_class, magazine->empty - wanted, wanted);
    if (unlikely(count < wanted))
        memmove(magazine->empty - count, magazine->empty - wanted, count * sizeof *magazine->top);
    magazine_set_top(magazine, magazine->empty - count);
    if (unlikely(count == 0))
        end_quarantine(magazine);
    return magazine_can_take(magazine);
}

static void give_oldest(struct magazine *magazine, size_t count, struct call *call)
{
    struct cached_slot *top = magazine->top, *oldest = magazine->empty - count;
    magazine_set_top(magazine, top + count);
    arena_give_slots(call, oldest, count);
    memmove(top + count, top, (size_t)(oldest - top) * sizeof *top);
}

void magazine_spill(struct magazine *magazine, struct call *call)
{
    give_oldest(magazine, half_stack(magazine), call);
}

static void give_stack(struct magazine *magazine, struct call *call)
{
    give_oldest(magazine, (size_t)(magazine->empty - magazine->top), call);
}

void magazine_drain(struct magazine *magazine, struct call *call)
{
    give_stack(magazine, call);
    end_quarantine(magazine);
    give_stack(magazine, call);
}

bool magazine_was_idle(struct magazine *magazine)
{
    uint64_t before = magazine->last_seen;
    magazine->last_seen = (uint64_t)magazine->frees << 32 | (uint64_t)(magazine->empty - magazine->top);
    return magazine->last_seen == before;
}

size_t magazine_count(const struct magazine *magazine)
{
    size_t count = (size_t)(magazine->empty - __atomic_load_n(&magazine->top, __ATOMIC_RELAXED));
    for (size_t i = 0; i <= magazine->ring_mask; i++)
        count += __atomic_load_n(&magazine->ring[i].address, __ATOMIC_RELAXED) != NULL;
    return count;
}
