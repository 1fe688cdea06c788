/* The rules for thread stacks, on a model of one mapping with three stacks in it, as glibc 2.42 makes.  The
 * offsets are modelled on glibc's for each machine, so both are tested on either. */
#include "libmcheck/format/roots.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { BASE = 0x100000, STACK = 0x10000, GUARD = 0x1000, STACKS = 3, END = BASE + STACKS * STACK };
enum { MODULE_TABLES = END, FRAME = 0x8000 };

/* How far below a stack's top each part lies. */
struct layout {
    uint64_t descriptor, specific_table, control_block, thread_local;
    bool points_to_itself;
};

static struct layout x86_64 = {0x940, 0x630, 0x940, 0x980, true};
static struct layout aarch64 = {0xee0, 0xdd0, 0x7a0, 0x790, false};

static uint64_t memory[(END + 0x1000 - BASE) / sizeof(uint64_t)];
static bool is_root[sizeof memory / sizeof *memory];
static struct root_thread running;

static size_t word(uint64_t address)
{
    return (address - BASE) / sizeof *memory;
}

static uint64_t top(int stack)
{
    return BASE + (uint64_t)(stack + 1) * STACK;
}

static const void *read_bytes(void *context, uint64_t address, size_t size)
{
    return address >= BASE && address - BASE <= sizeof memory - size ? &memory[word(address)] : NULL;
}

static void found(void *context, struct root_range range, size_t thread)
{
    memset(&is_root[word(range.start)], true, word(range.end) - word(range.start));
}

static struct root_thread thread_at(void *context, size_t index)
{
    return running;
}

static void find_roots(const struct layout *layout, uint64_t guard_size, size_t thread_count)
{
    memset(memory, 0, sizeof memory);
    memset(is_root, 0, sizeof is_root);
    for (int stack = 0; stack < STACKS; stack++) {
        uint64_t table = top(stack) - layout->specific_table, control = top(stack) - layout->control_block;
        uint64_t modules = MODULE_TABLES + (uint64_t)stack * 64;
        memory[word(table + 512)] = table;
        memcpy(&memory[word(table + 896)], (uint64_t[]){top(stack) - STACK, STACK, guard_size}, 24);
        memory[word(modules + 16)] = top(stack) - layout->thread_local;
        memory[word(control) + layout->points_to_itself] = modules;
        if (layout->points_to_itself)
            memory[word(control)] = memory[word(control) + 2] = control;
    }
    struct root_finder finder = {
        .read = read_bytes, .found = found, .thread_count = thread_count, .thread = thread_at};
    roots_in_mapping(&finder, (struct root_mapping){.start = BASE, .end = END});
}

static void ended_threads_keep_only_their_descriptors(void **state)
{
    const struct layout *layout = *state;
    running = (struct root_thread){top(1) - FRAME, top(1) - layout->control_block, STACK_RED_ZONE};
    find_roots(layout, GUARD, 1);
    for (int stack = 0; stack < STACKS; stack++) {
        assert_true(is_root[word(top(stack) - layout->specific_table)]);
        assert_true(is_root[word(top(stack) - layout->control_block + 8)]);
        assert_int_equal(is_root[word(top(stack) - layout->thread_local)], stack == 1);
        assert_int_equal(is_root[word(top(stack) - layout->descriptor - 8)], stack == 1);
        assert_int_equal(is_root[word(top(stack) - FRAME - STACK_RED_ZONE)], stack == 1);
        assert_false(is_root[word(top(stack) - FRAME - STACK_RED_ZONE - 8)]);
    }
}

static void stacks_that_may_be_in_use_stay_whole(void **state)
{
    const struct layout *layout = *state;
    running = (struct root_thread){END + STACK, top(1) - layout->control_block, STACK_RED_ZONE};
    find_roots(layout, GUARD, 1); /* its thread is on a coroutine */
    assert_true(is_root[word(top(1) - FRAME)]);
    find_roots(layout, 0, 1); /* the program provided it */
    assert_true(is_root[word(top(0) - FRAME)]);
    find_roots(layout, GUARD, 0); /* the core has lost its threads */
    assert_true(is_root[word(top(0) - FRAME)]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(ended_threads_keep_only_their_descriptors, &x86_64),
        cmocka_unit_test_prestate(ended_threads_keep_only_their_descriptors, &aarch64),
        cmocka_unit_test_prestate(stacks_that_may_be_in_use_stay_whole, &x86_64),
        cmocka_unit_test_prestate(stacks_that_may_be_in_use_stay_whole, &aarch64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
