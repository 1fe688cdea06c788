/* A span's record: laying it out, finding a slot in it, and the slots that it holds free. */
#pragma once

#include "libmcheck/arena/size_class.h"

enum {
    FAST_FENCE = 1,
    FULL_FENCE = PATTERN_SIZE,
    SINGLE_LEAD_IN = CACHE_LINE, /* before the one block of a large or mapped span */
};

/* A free slot, with what malloc needs to hand it out without looking up its span. */
struct cached_slot {
    char *address;
    uint32_t *word;
};

/* What a new span is to be. */
struct span_plan {
    enum span_kind kind;
    unsigned size_class; /* for SPAN_SLOTS */
    uint32_t flags;
    char *start;
    size_t length;
    char *base;       /* for the other kinds: where the block starts, */
    size_t slot_size; /* how much room it has, */
    size_t lead;      /* and how many bytes before it are to be canary */
};

/* The flags that the settings give a new span of this kind, in the arena with this id. */
uint32_t span_flags_for(enum span_kind kind, unsigned arena);

size_t span_plan_record_size(const struct span_plan *plan);
size_t span_record_size(const struct span *span);

/* Fills in a zeroed record, with every slot unused and free, and writes the lead-in.  `heap` may be NULL. */
void span_format(struct span *span, struct heap *heap, const struct span_plan *plan);

/* Takes up to `count` free slots, lowest first, and returns how many.  A slot that was never used gets its
 * poison and its fence.  Under the arena's lock, as is span_give. */
size_t span_take(struct span *span, struct cached_slot *slots, size_t count);

/* If `index` is the first unused slot, gives a page's worth from there their poison and fence, without taking
 * them. */
void span_prepare_from(struct span *span, size_t index);

static inline void span_give(struct span *span, size_t index)
{
    span->free_map[index / 64] |= UINT64_C(1) << index % 64;
    span->free_count++;
}

void span_give_all(struct span *span);

/* Gives back the pages of a freed large or mapped block, but for those that hold poison.  `span` may be NULL.
 */
void span_hollow_out(const struct span *span);

/* Takes one particular slot out of those that the span holds. */
static inline void span_withdraw(struct span *span, size_t index)
{
    span->free_map[index / 64] &= ~(UINT64_C(1) << index % 64);
    span->free_count--;
}

/* Takes the only slot of a span that is not SPAN_SLOTS. */
static inline void span_take_single(struct span *span)
{
    span_withdraw(span, 0);
    span->used_count = 1;
}

static inline uint64_t span_reciprocal_of(size_t slot_size)
{
    return UINT64_MAX / slot_size + 1;
}

/* How many slots lie between the first and `address`, with 64 bits of fraction. */
HOT_INLINE __uint128_t span_quotient(const struct span *span, const void *address)
{
    return (__uint128_t)((uintptr_t)address - (uintptr_t)span->base) * span->reciprocal;
}

/* Exact for any address in a slot.  Outside them it is out of range, or 0 if the span is not SPAN_SLOTS. */
HOT_INLINE size_t span_slot_index(const struct span *span, const void *address)
{
    return (size_t)(span_quotient(span, address) >> 64);
}

/* For SPAN_SLOTS, and an address whose index is in range.  At a slot's start the quotient's fraction is only
 * rounding error, which is less than one byte would add. */
HOT_INLINE bool span_slot_starts_at(const struct span *span, const void *address)
{
    return (uint64_t)span_quotient(span, address) < span->reciprocal;
}

static inline char *span_slot(const struct span *span, size_t index)
{
    return span->base + index * span->slot_size;
}

/* From now on its blocks are freed by the slow path.  Relaxed: a free that races with this may take either.
 */
static inline void span_leave_hot_path(struct span *span)
{
    __atomic_store_n(&span->hot_slots, 0, __ATOMIC_RELAXED);
}

static inline bool span_is_empty(const struct span *span)
{
    return span->free_count == span->slot_count;
}

/* A queue of spans, linked by `newer` and `older`. */
struct span_queue {
    struct span *oldest, *newest;
    size_t bytes;
};

void span_queue_add(struct span_queue *queue, struct span *span);
void span_queue_remove(struct span_queue *queue, struct span *span);

/* A ring of spans, linked by `next` and `previous`; both are NULL in a span that is in none. */
void span_ring_append(struct span **ring, struct span *span);
void span_ring_remove(struct span **ring, struct span *span);
