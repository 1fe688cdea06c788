/* Size classes: steps of 16 bytes up to 512, then eight to each doubling.  A request of N bytes takes the
 * smallest slot that is larger than N, since a slot ends in a canary. */
#pragma once

#include "libmcheck/format/layout.h"

enum {
    LINEAR_CLASSES = 32,
    LINEAR_LIMIT_LOG2 = 9,
    CLASSES_PER_DOUBLING_LOG2 = 3,
    CLASSES = 105,
    NO_CLASS = CLASSES,
    CLASS_TABLE_LIMIT = 8 << 10,
    LARGEST_CLASS_REQUEST = 256 << 10,

    /* From here on a slot is a little short of its round size.  That leaves room for the span's lead-in, so
     * even a span of one slot fills its granules. */
    FIRST_SHORT_SLOT = 32 << 10,
    LAST_ROUND_SLOT = 30 << 10,
    SLOT_SHORTFALL = CACHE_LINE,
};

/* How the spans of a class are cut. */
struct class_shape {
    uint32_t slot_size;
    uint32_t lead_in; /* from the span's start to its first slot */
    uint16_t granules;
    uint16_t slots;
    enum heap_kind heap_kind;
};

extern HIDDEN uint8_t class_table[CLASS_TABLE_LIMIT / MIN_ALIGNMENT];
extern HIDDEN struct class_shape class_shapes[CLASSES];

/* `step` is what a span's length must be a multiple of. */
void size_classes_start(size_t step);

/* For a size of at least 512. */
static inline unsigned class_by_formula(size_t size)
{
    size_t round = size + (size >= LAST_ROUND_SLOT ? SLOT_SHORTFALL : 0);
    unsigned doubling = floor_log2(round);
    size_t step = (round >> (doubling - CLASSES_PER_DOUBLING_LOG2)) % (1u << CLASSES_PER_DOUBLING_LOG2);
    return LINEAR_CLASSES + ((doubling - LINEAR_LIMIT_LOG2) << CLASSES_PER_DOUBLING_LOG2) + (unsigned)step;
}

/* For a size of at most LARGEST_CLASS_REQUEST. */
HOT_INLINE unsigned class_of(size_t size)
{
    return likely(size < CLASS_TABLE_LIMIT) ? class_table[size / MIN_ALIGNMENT] : class_by_formula(size);
}

/* The smallest class that holds `size` bytes at this alignment, or NO_CLASS. */
unsigned class_of_aligned(size_t size, size_t alignment);
