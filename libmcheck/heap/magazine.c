#include "libmcheck/heap/magazine.h"

#include <string.h>

#define MAGAZINE_BYTES (64 * KIB)

enum { SMALL_SLOT = 96, FEWEST_SLOTS = 2, MOST_HELD_BACK = 8, HELD_BACK_SHARE = 8 };

size_t magazine_capacity(unsigned size_class)
{
    size_t slot_size = class_shapes[size_class].slot_size;
    size_t most = slot_size <= SMALL_SLOT ? MOST_MAGAZINE_SLOTS : MOST_MAGAZINE_SLOTS / 2;
    size_t slots = clamp_size(MAGAZINE_BYTES / slot_size, FEWEST_SLOTS, most);
    return (size_t)1 << floor_log2(slots);
}

void magazine_init(struct magazine *magazine, unsigned size_class, struct cached_slot *slots)
{
    size_t capacity = magazine_capacity(size_class);
    *magazine = (struct magazine){
        .batch = 1,
        .held_back = (uint16_t)clamp_size(capacity / HELD_BACK_SHARE, 1, MOST_HELD_BACK),
        .mask = (uint32_t)capacity - 1,
        .slots = slots,
        .slot_size = class_shapes[size_class].slot_size,
    };
}

static uint32_t usable_slots(const struct magazine *magazine)
{
    return magazine->mask + 1 - magazine->held_back;
}

bool magazine_refill(struct magazine *magazine, unsigned size_class, struct arena *arena, struct call *call)
{
    struct cached_slot batch[MOST_MAGAZINE_SLOTS / 2 + MOST_HELD_BACK];
    size_t wanted = (size_t)magazine->held_back + magazine->batch - magazine_count(magazine);
    magazine->batch = (uint16_t)min_size(4 * (size_t)magazine->batch, (usable_slots(magazine) + 1) / 2);
    uint32_t count = (uint32_t)arena_take_slots(arena, call, size_class, batch, wanted);
    uint32_t front = magazine->front - count;
    size_t first = front & magazine->mask, before_wrap = min_size(count, magazine->mask + 1 - first);
    memcpy(magazine->slots + first, batch, before_wrap * sizeof *batch);
    memcpy(magazine->slots, batch + before_wrap, (count - before_wrap) * sizeof *batch);
    __atomic_store_n(&magazine->front, front, __ATOMIC_RELAXED);
    return magazine_count(magazine) > 0;
}

static void spill_down_to(struct magazine *magazine, uint32_t kept, struct call *call)
{
    /* In at most two pieces, since the queue wraps. */
    while (magazine_count(magazine) > kept) {
        uint32_t first = magazine->front & magazine->mask;
        uint32_t count = (uint32_t)min_size(magazine_count(magazine) - kept, magazine->mask + 1 - first);
        __atomic_store_n(&magazine->front, magazine->front + count, __ATOMIC_RELAXED);
        arena_give_slots(call, magazine->slots + first, count);
    }
}

void magazine_spill(struct magazine *magazine, struct call *call)
{
    spill_down_to(magazine, magazine->held_back + usable_slots(magazine) / 2, call);
}

void magazine_drain(struct magazine *magazine, struct call *call)
{
    spill_down_to(magazine, 0, call);
}
