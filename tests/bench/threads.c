/* 2,000 threads replace blocks of ragged sizes in one table, so that most frees are of another thread's
 * block and the live set is steady.  Prints replacements a second, then resident MiB after each round. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 2000,
    BLOCKS = 8192,
    ROUNDS = 12,
    REPLACEMENTS = 50, /* by each thread in a round */
    SIZE_BITS = 18,    /* up to 256 KiB */
    FEWEST_SIZE_BITS = 5,
    STACK_SIZE = 64 << 10,
};

static char *table[BLOCKS];
static pthread_barrier_t round_edge;
static int uniform;

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 33);
}

static void replace_block(uint64_t *random, size_t page)
{
    unsigned bits = uniform ? SIZE_BITS : SIZE_BITS - next_random(random) % (SIZE_BITS - FEWEST_SIZE_BITS);
    size_t size = 1 + next_random(random) % (1u << bits);
    char *block = malloc(size);
    if (!block)
        abort();
    for (size_t at = 0; at < size; at += page)
        block[at] = 1;
    block[size - 1] = 1;
    free(__atomic_exchange_n(&table[next_random(random) % BLOCKS], block, __ATOMIC_ACQ_REL));
}

static void *work(void *seed)
{
    uint64_t random = (uintptr_t)seed * 0x9e3779b97f4a7c15;
    size_t page = (size_t)getpagesize();
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&round_edge);
        for (int i = 0; i < REPLACEMENTS; i++)
            replace_block(&random, page);
        pthread_barrier_wait(&round_edge);
    }
    pthread_barrier_wait(&round_edge);
    return NULL;
}

static long resident_mib(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1 || fclose(file) != 0)
        abort();
    return pages * getpagesize() >> 20;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    static pthread_t threads[THREADS];
    long resident[ROUNDS];
    uniform = argc > 1 && argv[1][0] == 'u';
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&round_edge, NULL, THREADS + 1);
    for (uintptr_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], &attributes, work, (void *)(i + 1)) != 0)
            abort();

    double start = seconds();
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&round_edge);
        pthread_barrier_wait(&round_edge);
        resident[round] = resident_mib();
    }
    printf("%.0f", (double)THREADS * ROUNDS * REPLACEMENTS / (seconds() - start));
    for (int round = 0; round < ROUNDS; round++)
        printf(" %ld", resident[round]);
    putchar('\n');

    pthread_barrier_wait(&round_edge);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
