/* Threads that come and go, fork, trimming and corruption, all at once.  No block may change or come from a
 * corrupt arena, every error must be counted, and every child must finish.  watched.sh runs it again with the
 * heap built under ThreadSanitizer. */
#include "fuzz/model/audit.h"
#include "fuzz/model/calls.h"
#include "fuzz/model/model.h"
#include "fuzz/require.h"
#include "libmcheck/api/extras.h"
#include "libmcheck/format/describe.h"
#include "libmcheck/pages/root.h"
#include "libmcheck/process/checks.h"
#include "libmcheck/process/fork.h"
#include "libmcheck/report/report.h"
#include "tests/stress/child.h"

#include <pthread.h>

enum { WORKERS = 4, LIVES = 4, STEPS = 60, STEPS_IN_CHILD = 10, TRIM_EVERY = 7 };

static unsigned overflows;

static void verify(void)
{
    check_heap((struct caller){0}, MOMENT_VERIFY);
}

static const struct model_rules rules = {.step_budget = MIB / 2, .budget = SIZE_MAX, .verify = verify};

/* Nothing else here has this size, and it leaves the bad byte clear of the next block's checks. */
enum { DAMAGED_SIZE = 20003 };

static bool on_finding(const struct finding *finding)
{
    REQUIRE(finding->kind == FINDING_OVERFLOW && finding->address == finding->block.address + DAMAGED_SIZE,
            "a %s at 0x%lx, by the %lu-byte block at 0x%lx", finding_kind_name(finding->kind),
            finding->address, finding->block.size, finding->block.address);
    REQUIRE(finding->arena == NO_ARENA || finding->flags & FINDING_MARKED_ARENA, "arena %u", finding->arena);
    audit_note_finding(finding);
    return true;
}

/* Each allocating function makes it a new finding, and so costs another arena. */
static void overflow(struct actor *actor)
{
    static const enum allocator allocators[] = {BY_MALLOC, BY_CALLOC, BY_REALLOC, BY_NEW, BY_NEW_ARRAY};
    mcheck_mallopt(M_MMAP_THRESHOLD, MIB); /* the model may have lowered it, and a mapping is in no arena */
    struct order order = {
        .allocator = CHOOSE_FROM(&actor->choices, allocators), .size = DAMAGED_SIZE, .alignment = 1};
    struct shadow_block block = call_allocator(&order);
    block.address[block.size] = 0;
    call_releaser(BY_FREE, block.address, block.size, block.family);
    __atomic_fetch_add(&overflows, 1, __ATOMIC_RELAXED);
}

static void fork_a_worker(struct actor *actor)
{
    pid_t child = fork();
    REQUIRE(child >= 0, "cannot fork");
    if (child == 0) {
        for (int step = 0; step < STEPS_IN_CHILD; step++)
            model_step(actor);
        mcheck_trim(0);
        verify();
        _exit(EXIT_SUCCESS);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "a child ended with status 0x%x", status);
}

struct life {
    struct actor actor;
    bool corrupts;
};

static void *live(void *argument)
{
    struct life *life = argument;
    size_t fork_at = choose_below(&life->actor.choices, STEPS);
    size_t overflow_at = choose_below(&life->actor.choices, STEPS);
    for (size_t step = 0; step < STEPS; step++) {
        model_step(&life->actor);
        if (step % TRIM_EVERY == 0)
            mcheck_trim(0);
        if (step == fork_at)
            fork_a_worker(&life->actor);
        if (step == overflow_at && life->corrupts)
            overflow(&life->actor);
    }
    return NULL;
}

/* One thread after another.  The first lives do no damage. */
static void *work(void *seed)
{
    struct life life = {.actor = {.rules = &rules, .choices.state = *(uint64_t *)seed}};
    for (int count = 0; count < LIVES; count++) {
        pthread_t thread;
        life.corrupts = count >= LIVES / 2;
        REQUIRE(pthread_create(&thread, NULL, live, &life) == 0, "cannot start a thread");
        pthread_join(thread, NULL);
    }
    return NULL;
}

static void run_workers(void)
{
    shadow_turn_register_off();
    fork_handlers_register();
    mcheck_mallopt(M_CHECK_ACTION, 0);
    report_set_handler(HANDLER_CALLBACK, on_finding);

    pthread_t workers[WORKERS];
    uint64_t seeds[WORKERS], seed = chosen_seed();
    for (int i = 0; i < WORKERS; i++) {
        seeds[i] = random_next(&seed);
        REQUIRE(pthread_create(&workers[i], NULL, work, &seeds[i]) == 0, "cannot start a thread");
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    model_free_all();
    audit_verifier();

    /* The verifier may have come upon some before free did. */
    uint64_t seen = 0;
    for (uint32_t i = 0; i < root.finding_count; i++)
        seen += root.findings[i].count;
    REQUIRE(seen >= overflows, "%lu of %u overflows were seen", seen, overflows);
}

static void test_races(void **options)
{
    assert_passes_in_child(*options, run_workers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE_WITH_OPTIONS(test_races, "level=fast,seed=1"),
        CASE_WITH_OPTIONS(test_races, "level=full,seed=2,quarantine_size_mb=1"),
        CASE_WITH_OPTIONS(test_races, "level=guard,seed=3"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
