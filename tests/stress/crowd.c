/* Many more busy threads than processors: they get the hot path, and what they cache stays bounded. */
#include "fuzz/require.h"
#include "libmcheck/alloc/statistics.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/cache/threads.h"
#include "libmcheck/process/start.h"
#include "tests/stress/child.h"

#include <pthread.h>

enum { CPUS = 2, STACK_SIZE = 256 << 10, MOST_THREADS = 400, BLOCKS_OF_A_SIZE = 12, ROUNDS = 2000 };

static pthread_barrier_t edge;
static unsigned owners, rounds = ROUNDS;

/* Time stands still, so that no period ends however slow the machine is. */
uint32_t __wrap_clock_milliseconds(void)
{
    return 1;
}

static void *work(void *unused)
{
    for (int round = 0; round < (int)rounds && !current_thread->usable; round++)
        for (int i = 0; i < BLOCKS_OF_A_SIZE; i++)
            mcheck_free(mcheck_malloc(1));
    __atomic_fetch_add(&owners, current_thread->had_a_set, __ATOMIC_RELAXED);
    for (size_t size = 1; size <= LARGEST_CLASS_REQUEST; size += size / 2 + 1) {
        void *blocks[BLOCKS_OF_A_SIZE];
        for (int i = 0; i < BLOCKS_OF_A_SIZE; i++)
            blocks[i] = mcheck_malloc(size);
        for (int i = 0; i < BLOCKS_OF_A_SIZE; i++)
            mcheck_free(blocks[i]);
    }
    pthread_barrier_wait(&edge);
    pthread_barrier_wait(&edge);
    return unused;
}

/* Returns the bytes that are cached once all the threads have worked. */
static size_t run_crowd(unsigned count)
{
    static pthread_t threads[MOST_THREADS];
    process_start();
    settings.cpus = CPUS;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&edge, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], &attributes, work, NULL) == 0, "cannot start thread %u", i);
    pthread_barrier_wait(&edge);
    struct heap_statistics heap;
    statistics_of_heap(&heap);
    pthread_barrier_wait(&edge);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return heap.cached_bytes;
}

/* As many as have had owners at once. */
static unsigned sets_for_owners(void)
{
    unsigned count = 0;
    for (const struct set *set = sets_first(); set; set = set->next)
        count += !set->shared;
    return count;
}

static void all_own_a_set(void)
{
    enum { THREADS = 50 * CPUS };
    run_crowd(THREADS);
    REQUIRE(owners == THREADS && sets_for_owners() > 4 * CPUS, "%u threads owned %u sets", owners,
            sets_for_owners());
}

static void light_users_share(void)
{
    enum { THREADS = 50 * CPUS };
    rounds = 50;
    run_crowd(THREADS);
    REQUIRE(sets_for_owners() <= 4 * CPUS, "%u sets were made for owners", sets_for_owners());
}

/* When memory runs out, the whole ring is moved to the stack. */
static void a_stack_always_holds_its_ring(void)
{
    static struct cached_slot places[MAGAZINE_PLACES];
    process_start();
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        for (unsigned halvings = 0; halvings < 10; halvings++) {
            struct magazine magazine;
            magazine_init(&magazine, size_class, places);
            magazine_limit(&magazine, halvings);
            REQUIRE(magazine_is_closed(&magazine) || magazine.empty - magazine.full > magazine.ring_mask,
                    "class %u, halved %u times", size_class, halvings);
        }
    }
}

/* Sets of full size would hold 2 MiB each. */
static void caches_are_bounded(void)
{
    size_t cached = run_crowd(MOST_THREADS);
    REQUIRE(cached < 64 * MIB, "%zu bytes are cached", cached);
}

/* The last thread ends every period itself, so no other ever closes its gate. */
static void a_set_grows_back(void)
{
    mcheck_free(mcheck_malloc(1));
    struct set *set = current_thread->owned;
    struct call call;
    REQUIRE(call_enter(&call, (struct caller){0}, MOMENT_PURGE), "cannot enter the heap");
    static struct thread others[50 * CPUS];
    settings.cpus = CPUS;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        others[i].owned = sets_give_one_to(&others[i], true);
    set_fit_to_crowd(set, &call);
    REQUIRE(magazine_is_closed(&set->magazines[CLASSES - 1]), "the set did not shrink");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        set_take_from_owner(others[i].owned, &call);
    threads_reclaim_sets(&call);
    REQUIRE(!magazine_is_closed(&set->magazines[CLASSES - 1]), "the set stayed small");
    call_leave(&call);
}

static void test_crowd(void **options)
{
    assert_passes_in_child(*options, all_own_a_set);
    assert_passes_in_child(*options, light_users_share);
    assert_passes_in_child(*options, a_stack_always_holds_its_ring);
    assert_passes_in_child(*options, caches_are_bounded);
    assert_passes_in_child(*options, a_set_grows_back);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CASE_WITH_OPTIONS(test_crowd, "level=fast,seed=1")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
