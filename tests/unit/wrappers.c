/* Which frame of a stack is blamed for a block. */
#include "cli/analysis/wrappers.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* `function` may be NULL. */
static struct frame frame_of(const char *function, uint64_t offset)
{
    struct frame frame = frame_at(offset, "/bin/app", NULL, 0, offset);
    frame.function = g_intern_string(function);
    return frame;
}

static size_t site_index(struct wrappers *wrappers, struct frame *frames, size_t count)
{
    return wrappers_site(wrappers, &(struct call_stack){frames, count}) - frames;
}

static void expect_site(const char *const *functions, size_t wanted)
{
    g_autoptr(Wrappers) wrappers = wrappers_new((const char *[]){"grab_*", NULL});
    for (; *functions; functions++)
        if (site_index(wrappers, (struct frame[]){frame_of(*functions, 1), frame_of("main", 2)}, 2) != wanted)
            fail_msg("%s is misjudged", *functions);
}

static void wrappers_are_known_by_name(void **state)
{
    expect_site((const char *[]){"xmalloc", "xcalloc", "g_malloc0", "zrealloc", "__strdup",
                                 "sqlite3DbMallocRawNN", "PyMem_RawCalloc", "PyType_GenericAlloc",
                                 "_PyObject_GC_NewVar", "l_alloc", "palloc0", "mem_alloc", "xmalloc.part.0",
                                 "CRYPTO_zalloc", "operator new[](unsigned long)",
                                 "(anonymous namespace)::checked_alloc(unsigned long)", "grab_bytes",
                                 "void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int&&)",
                                 NULL},
                1);
}

static void functions_that_make_something_are_sites(void **state)
{
    expect_site((const char *[]){"make_node(long)", "alloc_node", "node_alloc", "allocate_buffers",
                                 "new_user", "std::vector<int> app::load<int>(std::allocator<int>)",
                                 "dynamic_allocation", NULL},
                0);
}

static void a_stripped_helper_of_a_wrapper_is_passed_over(void **state)
{
    g_autoptr(Wrappers) wrappers = wrappers_new(NULL);
    struct frame frames[] = {frame_of(NULL, 1), frame_of("sqlite3Malloc", 2), frame_of(NULL, 3),
                             frame_of("main", 4)};
    assert_int_equal(site_index(wrappers, frames, 4), 2);
    assert_int_equal(site_index(wrappers, frames, 2), 1);
    assert_null(wrappers_site(wrappers, &(struct call_stack){0}));
}

static void many_callers_and_sizes_make_a_wrapper(void **state)
{
    enum { VARIED = 1, FIXED = 2, FIRST_CALLER = 100, CALLERS = 3 };
    g_autoptr(Wrappers) wrappers = wrappers_new(NULL);
    struct frame varied[2] = {frame_of(NULL, VARIED)}, fixed[2] = {frame_of(NULL, FIXED)};
    for (uint64_t caller = FIRST_CALLER; caller < FIRST_CALLER + CALLERS; caller++) {
        varied[1] = fixed[1] = frame_of(NULL, caller);
        assert_int_equal(site_index(wrappers, varied, 2), 0);
        wrappers_observe(wrappers, &(struct call_stack){varied, 2}, caller, caller);
        wrappers_observe(wrappers, &(struct call_stack){fixed, 2}, FIXED, FIXED);
    }
    assert_int_equal(site_index(wrappers, varied, 2), 1);
    assert_int_equal(site_index(wrappers, fixed, 2), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrappers_are_known_by_name),
        cmocka_unit_test(functions_that_make_something_are_sites),
        cmocka_unit_test(a_stripped_helper_of_a_wrapper_is_passed_over),
        cmocka_unit_test(many_callers_and_sizes_make_a_wrapper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
