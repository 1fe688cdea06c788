#include "libmcheck/arena/size_class.h"

#include "libmcheck/rt/assert.h"

#include <string.h>

enum {
    LINEAR_LIMIT = 512,
    CLASSES_PER_DOUBLING = 8,
    /* From here on, a power of two has a class that is longer by this part of it, or by a coarse step. */
    FIRST_SNUG_SIZE = 1 << 10,
    SNUG_SHARE = 64,
    /* From here on a slot is a coarse step short of its round size.  That leaves room for the span's lead-in,
     * so even a span of one slot fills its granules. */
    FIRST_SHORT_SLOT = 32 << 10,
};

enum {
    FEWEST_GRANULES = 4,
    MOST_GRANULES = 20,
    TOLERATED_WASTE = 32, /* one part in this many */
    WIDEST_CLASS_ALIGNMENT = 4096,
    LARGEST_DENSE_SLOT = 10 << 10,
};

uint8_t class_table[CLASS_TABLE_LIMIT / MIN_ALIGNMENT];
uint8_t coarse_class_table[LARGEST_CLASS_REQUEST / COARSE_CLASS_STEP + 1];
struct class_shape class_shapes[CLASSES];

/* The shortest span that wastes little; failing that, the one that wastes least. */
static struct class_shape shape_of(size_t slot_size, size_t step)
{
    /* Slots keep the alignment that their size allows, which costs no more than the smallest lead-in. */
    size_t lead_in = min_size(slot_size & -slot_size, WIDEST_CLASS_ALIGNMENT);
    size_t best = 0, best_slots = 0;
    size_t length = align_up(max_size(lead_in + slot_size, FEWEST_GRANULES * (size_t)GRANULE), step);
    for (; length <= MOST_GRANULES * (size_t)GRANULE; length += step) {
        size_t slots = (length - lead_in) / slot_size;
        if (best == 0 || slots * best > best_slots * length) {
            best = length;
            best_slots = slots;
        }
        if (length - slots * slot_size <= length / TOLERATED_WASTE)
            break;
    }
    return (struct class_shape){
        .slot_size = (uint32_t)slot_size,
        .lead_in = (uint32_t)lead_in,
        .granules = (uint16_t)(best / GRANULE),
        .slots = (uint16_t)best_slots,
        .heap_kind = slot_size <= LARGEST_DENSE_SLOT ? HEAP_DENSE : HEAP_SPARSE,
    };
}

/* Enters the sizes that are too large for the class before this one, and fit this. */
static void enter_class(uint8_t *table, size_t entries, size_t table_step, unsigned size_class)
{
    size_t from = size_class > 0 ? class_shapes[size_class - 1].slot_size / table_step : 0;
    size_t limit = min_size(class_shapes[size_class].slot_size / table_step, entries);
    if (from < limit)
        memset(table + from, (int)size_class, limit - from);
}

void size_classes_start(size_t step)
{
    unsigned count = 0;
    for (size_t round = MIN_ALIGNMENT; round <= LARGEST_CLASS_REQUEST;) {
        class_shapes[count++] = shape_of(round < FIRST_SHORT_SLOT ? round : round - COARSE_CLASS_STEP, step);
        if (round >= FIRST_SNUG_SIZE && is_power_of_two(round))
            class_shapes[count++] = shape_of(round + min_size(round / SNUG_SHARE, COARSE_CLASS_STEP), step);
        round +=
            round < LINEAR_LIMIT ? MIN_ALIGNMENT : ((size_t)1 << floor_log2(round)) / CLASSES_PER_DOUBLING;
    }
    ASSERT(count == CLASSES);
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        enter_class(class_table, COUNT_OF(class_table), MIN_ALIGNMENT, size_class);
        enter_class(coarse_class_table, COUNT_OF(coarse_class_table), COARSE_CLASS_STEP, size_class);
    }
}

unsigned class_of_aligned(size_t size, size_t alignment)
{
    if (size > LARGEST_CLASS_REQUEST || alignment > WIDEST_CLASS_ALIGNMENT)
        return NO_CLASS;
    unsigned size_class = class_of(size);
    while (size_class < CLASSES && class_shapes[size_class].lead_in < alignment)
        size_class++;
    return size_class;
}
