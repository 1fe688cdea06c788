/* The decision of what a heap gives back, and the shrink that carries it out. */
#include "libmcheck/pages/trim.h"
#include "libmcheck/alloc/start.h"
#include "libmcheck/pages/root.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { HEAP_GRANULES = 256 };

/* Every value near which a sum or difference could wrap, or a rounding could turn. */
static size_t edges(size_t *values)
{
    const size_t centres[] = {0,         32,        4096,       GRANULE,     2 * GRANULE,
                              128 * KIB, INT32_MAX, UINT32_MAX, PTRDIFF_MAX, SIZE_MAX - GRANULE};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(centres); i++)
        for (int offset = -2; offset <= 2; offset++)
            values[count++] = centres[i] + (size_t)offset;
    return count;
}

static void agrees_with_wide_arithmetic_at_every_edge(void **state)
{
    size_t values[64], count = edges(values);
    for (size_t step = 4096; step <= 65536; step *= 4)
        for (size_t t = 0; t < count; t++)
            for (size_t h = 0; h < count; h++)
                for (size_t p = 0; p < count; p++) {
                    __int128 spare = (__int128)values[t] - values[p];
                    size_t wanted = values[t] < values[h] || spare < 0 ? 0 : (size_t)(spare / step * step);
                    assert_int_equal(trim_length(values[t], values[h], values[p], step), wanted);
                }
}

static void a_minimal_top_gives_nothing_whatever_the_pad(void **state)
{
    size_t values[64], count = edges(values);
    for (size_t top = 0; top < GRANULE; top += 16)
        for (size_t p = 0; p < count; p++)
            assert_int_equal(trim_length(top, 0, values[p], GRANULE), 0);
    for (size_t pad = 1; pad <= 4 * (size_t)GRANULE; pad++)
        assert_int_equal(trim_length(GRANULE, 0, pad, GRANULE), 0);
}

/* `live` steps in use, and `idle` dirty ones above them. */
static struct heap *heap_with(size_t live, size_t idle)
{
    size_t step = span_step() / GRANULE, total = (live + idle) * step;
    struct heap *heap = heap_create(0, HEAP_SPARSE, (size_t)HEAP_GRANULES * GRANULE);
    assert_true(heap && heap_grow(heap, total, HUGE_NEVER));
    heap_take(heap, 0, total);
    memset(heap->data, 'x', total * GRANULE);
    heap_give(heap, live * step, idle * step, true);
    assert_int_equal(heap_top_size(heap), idle * span_step());
    return heap;
}

static void assert_filled(const struct heap *heap, size_t from, size_t to, char byte)
{
    for (size_t at = from * span_step(); at < to * span_step(); at += 512)
        assert_int_equal(heap->data[at], byte);
}

static void shrink_refuses_bad_lengths(void **state)
{
    struct heap *heap = heap_with(3, 4);
    size_t step = span_step();
    const size_t refused[] = {0, 1, step - 1, step + 4096 + 1, 5 * step, 7 * step, 8 * step, -step, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(heap_shrink(heap, refused[i]));
    assert_filled(heap, 0, 7, 'x');
    assert_int_equal(heap_top_size(heap), 4 * step);
    heap_destroy(heap);
}

static void shrink_takes_exactly_the_end(void **state)
{
    for (size_t steps = 1; steps <= 4; steps++) {
        struct heap *heap = heap_with(3, 4);
        assert_true(heap_shrink(heap, steps * span_step()));
        assert_int_equal(heap_top_size(heap), (4 - steps) * span_step());
        assert_filled(heap, 0, 7 - steps, 'x');
        assert_true(heap_grow(heap, 7 * span_step() / GRANULE, HUGE_NEVER));
        assert_filled(heap, 7 - steps, 7, 0);
        heap_destroy(heap);
    }
}

static void trim_reaches_between_spans_but_never_into_one(void **state)
{
    size_t step = span_step() / GRANULE;
    struct heap *heap = heap_with(6, 2);
    heap_give(heap, 2 * step, 2 * step, true);
    assert_int_equal(heap_trim(heap, SIZE_MAX, false), 4 * span_step());
    assert_filled(heap, 0, 2, 'x');
    assert_filled(heap, 2, 4, 0);
    assert_filled(heap, 4, 6, 'x');
    assert_int_equal(heap_trim(heap, SIZE_MAX, false), 0);
    heap_destroy(heap);
}

static void a_hole_in_the_top_does_not_count_as_given(void **state)
{
    size_t step = span_step() / GRANULE;
    struct heap *heap = heap_with(5, 1);
    heap_give(heap, 3 * step, 2 * step, false);
    heap_give(heap, step, 2 * step, true);
    assert_int_equal(heap_trim(heap, 2 * span_step(), false), 2 * span_step());
    assert_filled(heap, 0, 2, 'x');
    assert_filled(heap, 2, 6, 0);
    heap_destroy(heap);
}

int main(void)
{
    struct settings chosen = settings_of_level(LEVEL_FAST);
    heap_start(&chosen, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_wide_arithmetic_at_every_edge),
        cmocka_unit_test(a_minimal_top_gives_nothing_whatever_the_pad),
        cmocka_unit_test(shrink_refuses_bad_lengths),
        cmocka_unit_test(shrink_takes_exactly_the_end),
        cmocka_unit_test(trim_reaches_between_spans_but_never_into_one),
        cmocka_unit_test(a_hole_in_the_top_does_not_count_as_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
