/* Plugins with thread-local data come and go under running threads, in this namespace and in new ones. */
#include "tests/correct/check.h"

#ifdef PLUGIN
static __thread char scratch[70000] __attribute__((aligned(128)));

int count_calls(void)
{
    exercise_heap();
    return ++scratch[sizeof scratch - 1];
}
#else
enum { THREADS = 4, ROUNDS = 8 };

static pthread_barrier_t step;
static int (*count_calls)(void);

static void *worker(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&step);
        CHECK(count_calls() == 1, "thread-local data was not fresh");
        pthread_barrier_wait(&step);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&step, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(worker, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        void *plugin = dlmopen(round % 4 == 1 ? LM_ID_NEWLM : LM_ID_BASE, plugin_path(argv[0]), RTLD_NOW);
        CHECK(plugin, "%s", dlerror());
        count_calls = dlsym(plugin, "count_calls");
        pthread_barrier_wait(&step);
        pthread_barrier_wait(&step);
        dlclose(plugin);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
#endif
