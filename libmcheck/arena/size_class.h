/* Size classes: steps of 16 bytes up to 512, then eight to each doubling.  A request of N bytes takes the
 * smallest slot that is larger than N, since a slot ends in a canary.  Many programs ask for a power of two,
 * or a few bytes more, so from 1 KiB on each of those has one more class just above it. */
#pragma once

#include "libmcheck/format/layout.h"

enum {
    CLASSES = 113,
    NO_CLASS = CLASSES,
    LARGEST_CLASS_REQUEST = 256 << 10,
    /* Sizes below this are looked up in steps of MIN_ALIGNMENT, and the others in coarser ones. */
    CLASS_TABLE_LIMIT = 8 << 10,
    COARSE_CLASS_STEP = 64,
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
extern HIDDEN uint8_t coarse_class_table[LARGEST_CLASS_REQUEST / COARSE_CLASS_STEP + 1];
extern HIDDEN struct class_shape class_shapes[CLASSES];

/* `step` is what a span's length must be a multiple of. */
void size_classes_start(size_t step);

/* For a size of at most LARGEST_CLASS_REQUEST. */
HOT_INLINE unsigned class_of(size_t size)
{
    return likely(size < CLASS_TABLE_LIMIT) ? class_table[size / MIN_ALIGNMENT]
                                            : coarse_class_table[size / COARSE_CLASS_STEP];
}

/* The smallest class that holds `size` bytes at this alignment, or NO_CLASS. */
unsigned class_of_aligned(size_t size, size_t alignment);
