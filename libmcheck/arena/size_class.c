#include "libmcheck/arena/size_class.h"

enum {
    FEWEST_GRANULES = 4,
    MOST_GRANULES = 20,
    TOLERATED_WASTE = 32, /* one part in this many */
    WIDEST_CLASS_ALIGNMENT = 4096,
    LARGEST_DENSE_SLOT = 10 << 10,
};

uint8_t class_table[CLASS_TABLE_LIMIT / MIN_ALIGNMENT];
struct class_shape class_shapes[CLASSES];

static size_t slot_size_of(unsigned size_class)
{
    if (size_class < LINEAR_CLASSES)
        return (size_class + 1) * (size_t)MIN_ALIGNMENT;
    unsigned steps = size_class - LINEAR_CLASSES;
    size_t floor = (size_t)1 << (LINEAR_LIMIT_LOG2 + (steps >> CLASSES_PER_DOUBLING_LOG2));
    size_t round =
        floor + (floor >> CLASSES_PER_DOUBLING_LOG2) * (steps % (1u << CLASSES_PER_DOUBLING_LOG2) + 1);
    return round >= FIRST_SHORT_SLOT ? round - SLOT_SHORTFALL : round;
}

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

void size_classes_start(size_t step)
{
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        class_shapes[size_class] = shape_of(slot_size_of(size_class), step);
    for (size_t i = 0; i < COUNT_OF(class_table); i++)
        class_table[i] = (uint8_t)(i < LINEAR_CLASSES ? i : class_by_formula(i * MIN_ALIGNMENT));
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
