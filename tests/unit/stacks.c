/* Captured stacks against libunwind's own, and the hazards of capturing inside malloc. */
#define UNW_LOCAL_ONLY
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <cmocka.h>

#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

#define OPAQUE __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum { DEPTH = 64, SMALL_STACK = 16 * 1024, ROOMY_STACK = 256 * 1024 };

static _Atomic unsigned comparisons, differences;
static __thread uint32_t last_stack;

static OPAQUE uint32_t capture(unsigned depth)
{
    return stack_capture(CALLER(), depth);
}

static unsigned depth_of(uint32_t stack)
{
    struct stack_frame frames[DEPTH];
    return stack_frames(stack, frames, DEPTH);
}

/* As libunwind sees our caller's stack, up to the first code without unwind data, where it only guesses. */
static inline __attribute__((always_inline)) unsigned reference(uintptr_t *addresses)
{
    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    unsigned count = 0;
    bool after_signal = false;
    while (count < DEPTH && unw_step(&cursor) > 0) {
        unw_word_t ip;
        unw_get_reg(&cursor, UNW_REG_IP, &ip);
        ip += after_signal;
        addresses[count++] = ip;
        after_signal = memcmp((void *)ip, MACHINE_SIGNAL_RETURN, sizeof MACHINE_SIGNAL_RETURN - 1) == 0;
        /* libgcc is asked, since on aarch64 libunwind would read /proc each time. */
        if (!after_signal && !_Unwind_FindEnclosingFunction((void *)ip))
            break;
    }
    return count;
}

static bool same_frames(const struct stack_frame *frames, unsigned count, const uintptr_t *wanted,
                        unsigned wanted_count)
{
    for (unsigned i = 0; i < count && count == wanted_count; i++)
        if (frames[i].address != wanted[i])
            return false;
    return count == wanted_count;
}

static OPAQUE int compare(void)
{
    uintptr_t wanted[DEPTH];
    struct stack_frame frames[DEPTH];
    unsigned count = reference(wanted);
    differences += !same_frames(frames, stack_collect(CALLER(), frames, DEPTH), wanted, count);
    last_stack = stack_capture(CALLER(), DEPTH);
    differences += !same_frames(frames, stack_frames(last_stack, frames, DEPTH), wanted, count);
    differences += stack_capture(CALLER(), DEPTH) != last_stack;
    comparisons++;
    return 0;
}

static void expect_agreement(unsigned least)
{
    unsigned made = atomic_exchange(&comparisons, 0), failed = atomic_exchange(&differences, 0);
    assert_true(made >= least);
    assert_int_equal(failed, 0);
}

static int lowest_free_descriptor(void)
{
    int descriptor = dup(STDOUT_FILENO);
    close(descriptor);
    return descriptor;
}

static unsigned early_depth;
static bool early_was_harmless;

static void before_constructors(void)
{
    int descriptor = lowest_free_descriptor();
    void *program_break = sbrk(0);
    errno = EDOM;
    early_depth = depth_of(capture(DEPTH));
    early_was_harmless = errno == EDOM && descriptor == lowest_free_descriptor() && program_break == sbrk(0);
}
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = before_constructors;

static void first_use_leaves_no_pipe_nor_block(void **state)
{
    assert_true(early_depth >= 2);
    assert_true(early_was_harmless);
}

static OPAQUE void wander(unsigned path, unsigned steps);

static OPAQUE void through_alloca(unsigned path, unsigned steps)
{
    volatile char *bytes = alloca(path % 9000 + 1);
    bytes[0] = 0;
    wander(path, steps);
    bytes[0] = 1;
}

/* Both realigned and of variable size: on x86-64 its caller's stack pointer has to be loaded. */
static OPAQUE void through_realigned(unsigned path, unsigned steps)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *bytes = alloca(path % 100 + 1);
    bytes[0] = aligned[0] = 0;
    wander(path, steps);
    bytes[0] = aligned[0];
}

static OPAQUE void through_huge(unsigned path, unsigned steps)
{
    volatile char bytes[600 * 1024];
    bytes[0] = 0;
    wander(path, steps);
    bytes[1] = bytes[0];
}

static OPAQUE void wander(unsigned path, unsigned steps)
{
    void (*const ways[])(unsigned, unsigned) = {wander, through_alloca, through_realigned, through_huge};
    if (steps == 0)
        compare();
    else
        ways[path % 4](path / 4, steps - 1);
    KEEP_FRAME();
}

static void *wander_everywhere(void *unused)
{
    for (unsigned path = 0; path < 1024; path++)
        wander(path * 2654435761u, 5);
    return NULL;
}

static void optimised_frames_of_every_shape(void **state)
{
    pthread_t threads[3];
    pthread_attr_t roomy;
    pthread_attr_init(&roomy);
    pthread_attr_setstacksize(&roomy, 8 * MIB);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], &roomy, wander_everywhere, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    expect_agreement(3 * 1024);
}

static int compare_in_sort(const void *a, const void *b)
{
    return compare() + *(const int *)a - *(const int *)b;
}

static void frames_of_libc(void **state)
{
    int numbers[100];
    for (int i = 0; i < 100; i++)
        numbers[i] = i * 37 % 100;
    qsort(numbers, 100, sizeof *numbers, compare_in_sort);
    expect_agreement(100);
}

static void on_signal(int number, siginfo_t *information, void *context)
{
    compare();
    /* The stack from the context is the handler's, less its own frame and the trampoline. */
    struct stack_frame whole[DEPTH], interrupted[DEPTH];
    unsigned count = stack_frames(last_stack, whole, DEPTH);
    differences += stack_frames(stack_capture_signal(context, DEPTH), interrupted, DEPTH) != count - 2 ||
                   memcmp(whole + 2, interrupted, (count - 2) * sizeof *whole) != 0;
    differences += stack_collect_signal(context, interrupted, DEPTH) != count - 2;
}

static OPAQUE unsigned spin(unsigned depth)
{
    volatile unsigned kept = depth;
    return depth ? spin(depth - 1) * 3 + kept : 1;
}

static void signal_handlers_at_any_instruction(void **state)
{
    static char alternate[ROOMY_STACK];
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | flags},
                  NULL);
        raise(SIGALRM);
        while (comparisons < 100) {
            unsigned before = comparisons;
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
            while (comparisons == before)
                spin(before % 8);
        }
        expect_agreement(100);
    }
}

static void in_coroutine(void)
{
    wander(1, 1);
    KEEP_FRAME();
}

static void coroutines(void **state)
{
    static char stacks[2][ROOMY_STACK];
    for (int round = 0; round < 4; round++) {
        ucontext_t back, coroutine;
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){.ss_sp = stacks[round % 2], .ss_size = ROOMY_STACK};
        coroutine.uc_link = &back;
        makecontext(&coroutine, in_coroutine, 0);
        swapcontext(&back, &coroutine);
        compare();
    }
    expect_agreement(8);
}

static void *open_plugin(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/stacks/%s", getenv("BUILD_DIR"), name);
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(plugin);
    return plugin;
}

static OPAQUE struct stack_frame call_plugin(const char *name)
{
    void *plugin = open_plugin(name);
    int (*call)(int (*)(void)) = dlsym(plugin, "plugin_call");
    assert_ptr_equal(symbol_anywhere("plugin_call"), call);
    unw_flush_cache(unw_local_addr_space, 0, 0);
    call(compare);
    assert_int_equal(stack_dlclose(plugin), 0);
    struct stack_frame frame;
    stack_frames(last_stack, &frame, 1);
    assert_string_equal(module_name(frame.module), name);
    assert_int_equal(frame.module->state, MODULE_UNLOADED);
    return frame;
}

static void another_library_at_the_same_address(void **state)
{
    struct stack_frame frames[4];
    uint32_t stacks[4];
    for (volatile int i = 0; i < 4; i++) {
        frames[i] = call_plugin(i % 2 ? "large_frame.so" : "small_frame.so");
        stacks[i] = last_stack;
    }
    expect_agreement(4);
    assert_null(symbol_anywhere("plugin_call"));
    /* Not skip(), which CMocka 1.1.5 writes as a TAP failure. */
    if (frames[0].address != frames[1].address) {
        assert_null(getenv("CI"));
        print_message("# the loader chose another address\n");
        return;
    }
    assert_int_not_equal(stacks[0], stacks[1]);
    assert_int_equal(stacks[0], stacks[2]);
    assert_int_equal(stacks[1], stacks[3]);
}

static void junk_frame_pointer_ends_the_stack(void **state)
{
    size_t page = os_page_size();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    const struct stack_rule rule = {.frame_words = 2, .return_word = 1, .bp_below = 1, .kind = STACK_RULE_BP};
    uintptr_t sp = (uintptr_t)pages + 64, fence = (uintptr_t)pages + page;
    const uintptr_t junk[] = {0, sp - 16, fence - 8, fence, fence + page, UINTPTR_MAX - 7};
    for (size_t i = 0; i < COUNT_OF(junk); i++)
        assert_false(stack_step(&(struct caller){1, sp, junk[i]}, rule));
    assert_true(stack_step(&(struct caller){1, sp, fence - 16}, rule));
    assert_int_equal(depth_of(stack_capture((struct caller){sp, sp, sp}, DEPTH)), 1);
}

static void *capture_with_little_room(void *unused)
{
    volatile char used[SMALL_STACK / 2];
    used[0] = 0;
    uintptr_t stack = capture(DEPTH);
    return (void *)(stack + (uintptr_t)used[0]);
}

static void smallest_thread_stack(void **state)
{
    pthread_t thread;
    pthread_attr_t small;
    void *stack;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    assert_int_equal(pthread_create(&thread, &small, capture_with_little_room, NULL), 0);
    pthread_join(thread, &stack);
    assert_int_equal(depth_of((uint32_t)(uintptr_t)stack), 3);
}

static void depth_and_pushing_agree(void **state)
{
    struct stack_frame frames[3];
    uint32_t stack = capture(3), pushed = 0;
    assert_int_equal(depth_of(stack), 3);
    stack_frames(stack, frames, 3);
    for (int i = 0; i < 3; i++)
        pushed = stack_push(pushed, frames[i].address);
    assert_int_equal(pushed, stack);
    assert_true(stack_rule_is_plain(stack_outer_rule(stack)));
    assert_int_equal(stack_outer_rule(0).kind, STACK_RULE_NONE);
    assert_int_equal(depth_of(UINT32_MAX), 0);
    assert_int_not_equal(stack_fingerprint(stack), stack_fingerprint(stack_push(0, frames[0].address)));
}

static OPAQUE void name_a_frame_and_then_walk_from_it(void)
{
    struct caller caller = CALLER();
    uint32_t named = stack_of_one_frame(caller.ip);
    assert_int_equal(depth_of(named), 1);
    assert_int_equal(stack_outer_rule(named).kind, STACK_RULE_UNASKED);
    assert_int_equal(depth_of(stack_capture(caller, 2)), 2);
    assert_int_equal(stack_push(0, caller.ip), named);
    assert_true(stack_rule_is_plain(stack_outer_rule(named)));
}

static void a_rule_is_learnt_only_when_a_walk_needs_it(void **state)
{
    name_a_frame_and_then_walk_from_it();
    assert_true(stack_depot.node_count > 0); /* which also keeps the call from becoming a jump */
}

static OPAQUE int fill_depot_and_report(void)
{
    uint32_t first = capture(1), count = 0;
    struct stack_frame frames[DEPTH];
    stack_frames(first, frames, 1);
    for (uint32_t stack = first; stack != 0; count++)
        stack = stack_push(stack, frames[0].address);
    bool bounded = count > 1000 && stack_depot.node_count < 1u << STACK_NUMBER_BITS;
    return !(bounded && compare() == 0 && stack_collect(CALLER(), frames, DEPTH) > 3);
}

static void reports_have_stacks_when_the_depot_cannot_grow(void **state)
{
    for (int without_memory = 0; without_memory < 2; without_memory++) {
        stack_fork_prepare();
        pid_t child = fork();
        if (child == 0) {
            stack_fork_child();
            if (without_memory)
                setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
            _exit(fill_depot_and_report());
        }
        stack_fork_parent();
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

static void modules_have_paths_and_build_ids(void **state)
{
    char own_path[PATH_MAX];
    const struct loaded_module *own = module_find((uintptr_t)capture), *libc = module_find((uintptr_t)qsort);
    assert_string_equal(module_path(own), realpath("/proc/self/exe", own_path));
    assert_ptr_equal(module_find((uintptr_t)compare), own);
    assert_ptr_equal(module_by_number(libc->number), libc);
    Dl_info information;
    dladdr(qsort, &information);
    assert_string_equal(module_path(libc), information.dli_fname);
    assert_int_equal(libc->start, (uintptr_t)information.dli_fbase);
    assert_int_equal(libc->build_id_length, 20);
    assert_null(module_find((uintptr_t)&information));
}

static void symbols_agree_with_dlsym(void **state)
{
    const char *names[] = {"malloc", "memcpy", "strlen", "sigaction", "realpath", "clock_gettime", "no_such"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_ptr_equal(symbol_next(names[i]), dlsym(RTLD_NEXT, names[i]));
    assert_true(symbol_is_libcs(symbol_next("malloc")));
    assert_false(symbol_is_libcs(capture));
    if (os_auxiliary(AT_SYSINFO_EHDR))
        assert_true(symbol_in_vdso("__vdso_clock_gettime") || symbol_in_vdso("__kernel_clock_gettime"));
}

static void libc_entries_can_be_redirected(void **state)
{
    const struct symbol_redirection redirections[] = {{"l64a", capture}, {"rawmemchr", compare}};
    assert_true(symbol_redirect_libc(redirections, COUNT_OF(redirections)));
    assert_ptr_equal(dlsym(RTLD_NEXT, "l64a"), capture);
    assert_ptr_equal(dlsym(RTLD_NEXT, "rawmemchr"), compare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_use_leaves_no_pipe_nor_block),
        cmocka_unit_test(optimised_frames_of_every_shape),
        cmocka_unit_test(frames_of_libc),
        cmocka_unit_test(signal_handlers_at_any_instruction),
        cmocka_unit_test(coroutines),
        cmocka_unit_test(another_library_at_the_same_address),
        cmocka_unit_test(junk_frame_pointer_ends_the_stack),
        cmocka_unit_test(smallest_thread_stack),
        cmocka_unit_test(depth_and_pushing_agree),
        cmocka_unit_test(a_rule_is_learnt_only_when_a_walk_needs_it),
        cmocka_unit_test(reports_have_stacks_when_the_depot_cannot_grow),
        cmocka_unit_test(modules_have_paths_and_build_ids),
        cmocka_unit_test(symbols_agree_with_dlsym),
        cmocka_unit_test(libc_entries_can_be_redirected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
