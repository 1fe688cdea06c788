/* The model of fuzz/model/, memory contexts included, on several real threads at once and at every level. The
 * verifier runs among them; between rounds, when the threads have exited, the books must balance too. */
#include "fuzz/model/model.h"

#include "fuzz/model/audit.h"
#include "fuzz/require.h"
#include "libmcheck/alloc/statistics.h"
#include "libmcheck/api/extras.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/process/start.h"
#include "tests/stress/child.h"

#include <pthread.h>

enum { THREADS = 6, ROUNDS = 3, STEPS = 250, DELETED_CONTEXTS = 2000 };

static const struct model_rules rules = {
    .step_budget = 3 * MIB, .budget = SIZE_MAX, .verify = audit_verifier};

static void *act(void *actor)
{
    for (int step = 0; step < STEPS; step++)
        model_step(actor);
    return NULL;
}

static void run_round(uint64_t *seed)
{
    pthread_t threads[THREADS];
    struct actor actors[THREADS];
    for (int i = 0; i < THREADS; i++) {
        actors[i] = (struct actor){.rules = &rules, .choices.state = random_next(seed)};
        REQUIRE(pthread_create(&threads[i], NULL, act, &actors[i]) == 0, "thread %d", i);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    audit_verifier();
    audit_books(false);
}

/* A deleted context's record waits behind many others.  After this, new contexts get used records. */
static void use_up_context_records(void)
{
    for (int i = 0; i < DELETED_CONTEXTS; i++)
        mcheck_context_delete(mcheck_context_create("brief", NULL));
}

static void run_model(void)
{
    uint64_t seed = chosen_seed();
    process_start();
    const struct settings initial = settings;
    for (int round = 0; round < ROUNDS; round++) {
        run_round(&seed);
        use_up_context_records();
        settings = initial; /* or mallopt would soon shut the hot path for good */
    }
    model_free_all();
    mcheck_trim(0);
    audit_verifier();
    audit_books(false);

    struct heap_statistics heap;
    statistics_of_heap(&heap);
    REQUIRE(heap.arenas.issued == heap.cached_bytes, "%zu bytes are lost",
            heap.arenas.issued - heap.cached_bytes);
}

static void test_model(void **options)
{
    assert_passes_in_child(*options, run_model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE_WITH_OPTIONS(test_model, "level=fast,seed=1"),
        CASE_WITH_OPTIONS(test_model,
                          "level=fast,seed=2,sample_rate=16,quarantine_size_mb=1,context_cache_mb=0"),
        CASE_WITH_OPTIONS(test_model, "level=full,seed=3"),
        CASE_WITH_OPTIONS(test_model, "level=guard,seed=4,guard_budget_mb=8"),
        CASE_WITH_OPTIONS(test_model,
                          "level=guard,seed=5,guard_budget_mb=4,guard_side=before,guard_method=mprotect"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
