/* Size classes, slot numbers, bitmaps and patterns: the arithmetic that the heap stands on. */
#include "libmcheck/arena/span.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/rt/bitmap.h"
#include "libmcheck/rt/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void every_size_takes_the_smallest_larger_slot(void **state)
{
    size_classes_start(GRANULE);
    for (size_t size = 0; size <= LARGEST_CLASS_REQUEST; size++) {
        unsigned size_class = class_of(size);
        assert_true(size_class < CLASSES && class_shapes[size_class].slot_size > size);
        assert_true(size_class == 0 || class_shapes[size_class - 1].slot_size <= size);
    }
}

static void slots_fit_their_spans_at_any_page_size(void **state)
{
    for (size_t step = GRANULE; step <= 64 * KIB; step *= 4) {
        size_classes_start(step);
        for (const struct class_shape *shape = class_shapes; shape < class_shapes + CLASSES; shape++) {
            size_t length = (size_t)shape->granules * GRANULE;
            assert_in_range(shape->slots, 1, MAX_SPAN_SLOTS);
            assert_true(shape->lead_in >= FULL_FENCE && shape->slot_size % shape->lead_in == 0);
            assert_true(length % step == 0 &&
                        shape->lead_in + (size_t)shape->slots * shape->slot_size <= length);

            struct span span = {.reciprocal = span_reciprocal_of(shape->slot_size)};
            for (size_t index = 0; index < shape->slots; index++) {
                char *first = (char *)(index * shape->slot_size), *last = first + shape->slot_size - 1;
                assert_int_equal(span_slot_index(&span, first), index);
                assert_int_equal(span_slot_index(&span, last), index);
                assert_true(span_slot_starts_at(&span, first));
                assert_false(span_slot_starts_at(&span, first + 1) || span_slot_starts_at(&span, last));
            }
            assert_true(span_slot_index(&span, (void *)UINTPTR_MAX) >= MAX_SPAN_SLOTS);
        }
    }
}

static void a_power_of_two_wastes_little(void **state)
{
    size_classes_start(GRANULE);
    for (size_t size = KIB; size <= LARGEST_CLASS_REQUEST; size *= 2)
        assert_in_range(class_shapes[class_of(size + sizeof(void *))].slot_size, size, size + size / 64);
}

static void aligned_classes_are_aligned(void **state)
{
    size_classes_start(GRANULE);
    for (size_t alignment = 1; alignment <= 8192; alignment *= 2)
        for (size_t size = 0; size < 40000; size += 37) {
            unsigned size_class = class_of_aligned(size, alignment);
            if (size_class != NO_CLASS)
                assert_true(class_shapes[size_class].slot_size > size &&
                            class_shapes[size_class].lead_in % alignment == 0);
        }
}

enum { BITS = 300 };

static size_t naive_run(const bool *bits, size_t first, size_t count, bool value)
{
    for (size_t run = 0; first < BITS; first++) {
        run = bits[first] == value ? run + 1 : 0;
        if (run == count)
            return first + 1 - count;
    }
    return BITS;
}

static void bitmaps_agree_with_an_array(void **state)
{
    uint64_t map[BITS / 64 + 1] = {0}, random = 7;
    bool bits[BITS] = {false};
    for (int round = 0; round < 20000; round++) {
        size_t first = random_below(&random, BITS), limit = first + random_below(&random, BITS - first + 1);
        bool value = random_below(&random, 2);
        size_t changed = 0, count = 1 + random_below(&random, 90), last = limit;
        for (size_t i = first; i < limit; i++) {
            changed += bits[i] != value;
            bits[i] = value;
        }
        assert_int_equal(bitmap_assign(map, first, limit, value), changed);
        assert_int_equal(bitmap_find_run(map, first / 2, BITS, count, !value),
                         naive_run(bits, first / 2, count, !value));
        while (last > 0 && bits[last - 1] == value)
            last--;
        assert_int_equal(bitmap_end_of_last(map, limit, !value), last);
    }
}

static void canaries_are_never_common_bytes(void **state)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        root_start(seed);
        for (size_t i = 0; i < PATTERN_SIZE; i++)
            assert_in_range(root.patterns.canary[i], 0x80, 0xfe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_takes_the_smallest_larger_slot),
        cmocka_unit_test(slots_fit_their_spans_at_any_page_size),
        cmocka_unit_test(a_power_of_two_wastes_little),
        cmocka_unit_test(aligned_classes_are_aligned),
        cmocka_unit_test(bitmaps_agree_with_an_array),
        cmocka_unit_test(canaries_are_never_common_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
