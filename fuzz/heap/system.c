#include "fuzz/heap/system.h"

#include "fuzz/heap/space.h"
#include "fuzz/require.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/guard/pool.h"
#include "libmcheck/process/start.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/kernel.h"
#include "libmcheck/rt/unwind/unwinder.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { THREADS = 20, MOST_CPUS = 4 };

/* From state.ld. */
extern char allocator_data_start[], allocator_data_end[], allocator_bss_start[], allocator_bss_end[];

long __real_kernel_call(long number, long a, long b, long c, long d, long e, long f);

static bool is_pretending;

static struct machine {
    unsigned cpus;
    size_t address_space;
    bool accounts_strictly;
    uint32_t milliseconds;

    struct {
        struct thread *record; /* what current_thread is while this one runs */
        uint32_t id;           /* 0 while there is no such thread */
    } threads[THREADS];
    size_t running;
    uint32_t last_id;
    void (*thread_destructor)(void *);

    /* Of the memory calls whose bits are set in `calls`, `spared` succeed, and then `doomed` fail. */
    struct {
        size_t calls, spared, doomed;
    } failures;
    unsigned refusals;

    size_t output_length;
    char output[16 << 10];
} machine;

static void reset_allocator(void)
{
    static char *pristine;
    size_t data_size = (size_t)(allocator_data_end - allocator_data_start);
    if (!pristine)
        pristine = memcpy(malloc(data_size), allocator_data_start, data_size);
    memcpy(allocator_data_start, pristine, data_size);
    void *zeroed = mmap(allocator_bss_start, (size_t)(allocator_bss_end - allocator_bss_start),
                        PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    REQUIRE(zeroed == allocator_bss_start && !process_started, "the allocator's variables were not reset");
    current_thread = &new_thread;
}

/* Most options shut the hot path, so each is most often left alone. */
static void choose_environment(struct choices *choices)
{
    enum { ODDS = 8 };
    static const char *const levels[] = {"fast", "fast", "full", "guard"};
    static const char *const alternatives[][ODDS] = {
        {NULL, "sample_rate=1", "sample_rate=7"},
        {NULL, "quarantine_size_mb=0", "quarantine_size_mb=1"},
        {NULL, "malloc_context_size=3", "alloc_dealloc_mismatch=1,new_delete_type_mismatch=1"},
        {NULL, "guard_side=before", "guard_align=1", "guard_align=4096"},
        {NULL, "guard_method=mprotect", "guard_budget_mb=1", "guard_budget_mb=0", "guard_effort=100",
         "guard_effort=0"},
        {NULL, "context_cache_mb=0", "context_cache_mb=1"},
        {NULL, "huge_pages=0", "asan_compat=1", "fail_one_in=9"},
    };
    static char *const switches[] = {"MALLOC_PERTURB_=165",      "MALLOC_ARENA_MAX=1", "MALLOC_ARENA_MAX=2",
                                     "MALLOC_TRIM_THRESHOLD_=0", "MALLOC_MMAP_MAX_=0", "MALLOC_CHECK_=5"};
    static char options[512];
    static char *variables[COUNT_OF(switches) + 2];
    char *end =
        options + sprintf(options, "MCHECK_OPTIONS=guard_effort=1,level=%s", CHOOSE_FROM(choices, levels));
    end += sprintf(end, ",seed=%u", choose_byte(choices));
    for (size_t i = 0; i < COUNT_OF(alternatives); i++) {
        const char *option = CHOOSE_FROM(choices, alternatives[i]);
        end += option ? sprintf(end, ",%s", option) : 0;
    }

    char **variable = environ = variables;
    *variable++ = options;
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (choose_one_in(choices, ODDS))
            *variable++ = switches[i];
    *variable = NULL;
}

/* Up to a second. */
static uint32_t choose_milliseconds(struct choices *choices)
{
    return choose_byte(choices) * 1000u / UINT8_MAX;
}

void system_start(struct choices *choices)
{
    static const size_t address_spaces[] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, 512 * MIB, 24 * MIB};
    /* The copy of libunwind must outlast each input's address space. */
    if (!is_pretending)
        unwinder_start(true);
    is_pretending = true;
    machine = (struct machine){0};
    machine.cpus = (unsigned)choose_below(choices, MOST_CPUS) + 1;
    machine.address_space = CHOOSE_FROM(choices, address_spaces);
    machine.accounts_strictly = choose_one_in(choices, 4);
    machine.milliseconds = -choose_milliseconds(choices); /* so that it soon wraps */
    machine.threads[0].id = ++machine.last_id;
    space_reset(machine.address_space);
    reset_allocator();

    char **own_environment = environ;
    choose_environment(choices);
    process_start();
    environ = own_environment;
}

void system_switch_thread(struct actor *actor)
{
    machine.threads[machine.running].record = current_thread;
    if (current_thread == &departed_thread)
        machine.threads[machine.running].id = 0;
    machine.running = choose_low(&actor->choices, THREADS);
    if (machine.threads[machine.running].id == 0) {
        machine.threads[machine.running].id = ++machine.last_id;
        machine.threads[machine.running].record = &new_thread;
    }
    current_thread = machine.threads[machine.running].record;
}

static void become_forked_child(void)
{
    for (size_t i = 0; i < THREADS; i++)
        machine.threads[i].id = i == machine.running ? ++machine.last_id : 0;
    struct call call;
    call_enter(&call, (struct caller){0}, MOMENT_PURGE);
    if (machine.last_id % 2 == 0)
        pool_disarm(); /* as a parent that forks often does */
    choice_in_forked_child();
    threads_forget_others(&call);
    call_finish(&call);
}

void system_end_thread(struct actor *actor)
{
    enum { EXITS, DIES, FORKS, FATES };
    size_t fate = choose_below(&actor->choices, FATES);
    if (fate == EXITS && thread_has_record(current_thread))
        machine.thread_destructor(current_thread);
    if (fate == FORKS)
        become_forked_child();
    if (fate == DIES) {
        machine.threads[machine.running].id = 0;
        system_switch_thread(actor);
    }
}

void system_pass_time(struct actor *actor)
{
    machine.milliseconds += choose_milliseconds(&actor->choices);
}

void system_plan_failures(struct actor *actor)
{
    enum { MOST_SPARED = 16 };
    machine.failures.calls = choose_byte(&actor->choices);
    machine.failures.spared = choose_low(&actor->choices, MOST_SPARED);
    machine.failures.doomed = choose_count(&actor->choices);
}

void system_stop_failing(void)
{
    machine.failures.doomed = 0;
}

unsigned system_refusals(void)
{
    return machine.refusals;
}

const char *system_output(void)
{
    return machine.output;
}

static bool is_doomed(size_t call)
{
    if (!(machine.failures.calls >> call & 1) || machine.failures.doomed == 0)
        return false;
    if (machine.failures.spared > 0) {
        machine.failures.spared--;
        return false;
    }
    machine.failures.doomed--;
    return true;
}

static long keep_output(const char *bytes, size_t size)
{
    size_t kept = min_size(size, sizeof machine.output - 1 - machine.output_length);
    memcpy(machine.output + machine.output_length, bytes, kept);
    machine.output[machine.output_length += kept] = '\0';
    return (long)size;
}

static bool thread_exists(uint32_t id)
{
    for (size_t i = 0; i < THREADS; i++)
        if (machine.threads[i].id == id)
            return true;
    return false;
}

/* The linker's --wrap sends the allocator's calls to the rest. */

long __wrap_kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    static const long memory_calls[] = {SYS_mmap, SYS_mprotect, SYS_madvise, SYS_munmap, SYS_mremap};
    /* The options are protected too. */
    bool elsewhere = !is_pretending || (number == SYS_mprotect && !space_holds((uintptr_t)a));
    for (size_t call = 0; call < COUNT_OF(memory_calls) && !elsewhere; call++) {
        if (number == memory_calls[call]) {
            long result = is_doomed(call) ? -ENOMEM : space_call(number, a, b, c, d, e, f);
            machine.refusals += result == -ENOMEM;
            return result;
        }
    }
    if (number == SYS_write && a == STDERR_FILENO)
        return keep_output((const char *)b, (size_t)c);
    if (number == SYS_gettid)
        return machine.threads[machine.running].id;
    if (number == SYS_tgkill && c == 0)
        return thread_exists((uint32_t)b) ? 0 : -ESRCH;
    REQUIRE(number != SYS_futex, "the only thread waits for a lock");
    REQUIRE(number != SYS_exit_group, "the allocator said: %s", machine.output);
    return __real_kernel_call(number, a, b, c, d, e, f);
}

unsigned __wrap_os_cpu_count(void)
{
    return machine.cpus;
}

int __wrap_sched_getcpu(void)
{
    return (int)(machine.running % machine.cpus);
}

size_t __wrap_os_address_space_limit(void)
{
    return machine.address_space;
}

bool __wrap_os_accounts_strictly(void)
{
    return machine.accounts_strictly;
}

uint32_t __wrap_clock_milliseconds(void)
{
    return machine.milliseconds;
}

int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    machine.thread_destructor = destructor;
    return 0;
}

int __wrap_pthread_setspecific(pthread_key_t key, const void *value)
{
    return 0;
}

_Noreturn void __wrap_assertion_failed(const char *condition, const char *file, unsigned line)
{
    fprintf(stderr, "%s:%u: assertion failed: %s\n", file, line, condition);
    abort();
}
