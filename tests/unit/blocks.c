/* The look-up of blocks by address, against a linear search. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "cli/heaps/blocks.h"

static bool add(struct blocks *blocks, uint64_t address, uint64_t size)
{
    return blocks_add(blocks, &(struct heap_block){.address = address, .size = size});
}

static void check_address(const struct blocks *blocks, uint64_t address)
{
    uint32_t below = NO_BLOCK;
    for (uint32_t i = 0; i < blocks->count && blocks->addresses[i] <= address; i++)
        below = i;
    bool inside =
        below != NO_BLOCK && address - blocks->addresses[below] < MAX(blocks_size(blocks, below), 1);
    assert_int_equal(blocks_at_or_below(blocks, address), below);
    assert_int_equal(blocks_find(blocks, address), inside ? below : NO_BLOCK);
}

static void agrees_with_a_linear_search(void **state)
{
    static const uint64_t scales[] = {1, 16, 16, 100, 100, 5000, 300000, UINT64_C(1) << 34};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 40; round++) {
        struct blocks blocks = {0};
        uint64_t address = (uint64_t)round * 7;
        for (int i = 0; i < round * 10; i++) {
            uint64_t size = (uint64_t)(g_rand_double(random) * (double)scales[g_rand_int(random) % 8]);
            assert_true(add(&blocks, address, size));
            address += MAX(size, round % 2 ? 8 : 16) +
                       (uint64_t)(g_rand_double(random) * (double)scales[g_rand_int(random) % 8]);
        }
        blocks_index(&blocks);
        for (uint32_t i = 0; i < blocks.count; i++) {
            for (int nudge = -17; nudge <= 17; nudge++) {
                check_address(&blocks, blocks.addresses[i] + nudge);
                check_address(&blocks, blocks.addresses[i] + blocks_size(&blocks, i) + nudge);
            }
        }
        check_address(&blocks, 0);
        check_address(&blocks, UINT64_MAX);
        blocks_clear(&blocks);
    }
}

static void refuses_what_would_break_the_order(void **state)
{
    struct blocks blocks = {0};
    assert_true(add(&blocks, 0x1000, 0));
    assert_false(add(&blocks, 0x1007, 1));
    assert_true(add(&blocks, 0x1008, 8));
    assert_true(add(&blocks, 0x1010, 0x21));
    assert_false(add(&blocks, 0x1030, 1));
    assert_false(add(&blocks, 0x800, 1));
    assert_false(add(&blocks, 0x2000, UINT64_MAX - 0x1000));
    assert_int_equal(blocks.count, 3);
    blocks_clear(&blocks);
}

static void keeps_every_field_as_it_grows(void **state)
{
    enum { COUNT = 200000, FIRST_WITH_SITE = 70000 };
    struct blocks blocks = {0};
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t site = i < FIRST_WITH_SITE ? 0 : i;
        assert_true(blocks_add(&blocks, &(struct heap_block){32 * (uint64_t)i, i % 32, site, site / 2,
                                                             site / 3, i % PLACES, i % FAMILIES}));
    }
    for (uint32_t i = 0; i < COUNT; i++) {
        struct heap_block block = blocks_get(&blocks, i);
        uint32_t site = i < FIRST_WITH_SITE ? 0 : i;
        assert_true(block.address == 32 * (uint64_t)i && block.size == i % 32);
        assert_true(block.allocated_at == site && block.freed_at == site / 2 && block.context == site / 3);
        assert_true(block.place == i % PLACES && block.family == i % FAMILIES);
    }
    blocks_clear(&blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_linear_search),
        cmocka_unit_test(refuses_what_would_break_the_order),
        cmocka_unit_test(keeps_every_field_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
