/* Leaves glibc's heap with something in every kind of bin, prints its exact live totals as JSON, and aborts.
 * It counts by standing in front of malloc, so libc's own blocks are counted too.  It uses nothing newer
 * than glibc 2.17.  A static link needs -DWRAPPED and --wrap for each counted function. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WRAPPED
#define COUNTED(name) __wrap_##name

/* A new libgcc wants this of an old libc, but only to unwind. */
__attribute__((weak)) int _dl_find_object(void *address, void *result)
{
    return -1;
}
#else
#define COUNTED(name) name
#endif

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

enum {
    WORKERS = 3,
    SLOTS = 4000,
    ROUNDS = 30000,
    WIDE_BLOCKS = 700,
    WIDE_SIZE = 100000,
    MAPPED_SIZE = 40 << 20
};

static atomic_long live_blocks, live_bytes;
static atomic_int resting;
void *slots[WORKERS + 2][SLOTS], *wide[WIDE_BLOCKS], *mapped[3];

static void *count(void *block, long change)
{
    if (block) {
        live_blocks += change;
        live_bytes += change * (long)malloc_usable_size(block);
    }
    return block;
}

void *COUNTED(malloc)(size_t size)
{
    return count(__libc_malloc(size), 1);
}

void *COUNTED(calloc)(size_t number, size_t size)
{
    return count(__libc_calloc(number, size), 1);
}

void *COUNTED(realloc)(void *block, size_t size)
{
    return count(__libc_realloc(count(block, -1), size), 1);
}

void *COUNTED(memalign)(size_t alignment, size_t size)
{
    return count(__libc_memalign(alignment, size), 1);
}

void COUNTED(free)(void *block)
{
    __libc_free(count(block, -1));
}

static size_t random_size(unsigned *seed)
{
    static const size_t limits[] = {40, 120, 120, 500, 1000, 1000, 4000, 20000};
    size_t limit = limits[rand_r(seed) % 8];
    return 1 + rand_r(seed) % limit;
}

static void churn(void **own, unsigned seed)
{
    for (int round = 0; round < ROUNDS; round++) {
        void **slot = &own[rand_r(&seed) % SLOTS];
        size_t size = random_size(&seed);
        int choice = rand_r(&seed) % 10;
        if (choice == 0) {
            *slot = realloc(*slot, size);
        } else {
            free(*slot);
            *slot = choice == 1 ? memalign(256, size) : choice == 2 ? calloc(1, size) : malloc(size);
        }
        if (*slot)
            memset(*slot, 'a' + round % 26, size);
    }
}

/* The small blocks go last, or a big free would empty the fastbins. */
static void free_some(void **blocks)
{
    for (int small = 0; small < 2; small++) {
        for (int i = 0; i < SLOTS; i += 3) {
            if (blocks[i] && (malloc_usable_size(blocks[i]) < 128) == small) {
                free(blocks[i]);
                blocks[i] = NULL;
            }
        }
    }
}

static void *work_and_exit(void *own)
{
    churn(own, WORKERS + 1);
    return NULL;
}

static void *work_and_rest(void *argument)
{
    long number = (long)argument;
    /* More than one of an arena's heaps can hold. */
    for (int i = 0; number == 0 && i < WIDE_BLOCKS; i++)
        wide[i] = malloc(WIDE_SIZE);
    churn(slots[number], number);
    free_some(slots[number]);
    for (resting++;;)
        pause();
    return NULL;
}

int main(void)
{
    pthread_t thread;
    for (long i = 0; i < WORKERS; i++)
        pthread_create(&thread, NULL, work_and_rest, (void *)i);
    while (resting < WORKERS)
        usleep(1000);
    pthread_create(&thread, NULL, work_and_exit, slots[WORKERS + 1]);
    pthread_join(thread, NULL);

    mapped[0] = malloc(MAPPED_SIZE);
    mapped[1] = memalign(1 << 16, 1 << 20);
    mapped[2] = realloc(malloc(1 << 20), 3 << 20);
    churn(slots[WORKERS], WORKERS);
    free_some(slots[WORKERS + 1]); /* another arena's blocks, into this thread's cache */
    free_some(slots[WORKERS]);

    char truth[200];
    int length = snprintf(truth, sizeof truth, "{\"blocks\": %ld, \"bytes\": %ld, \"threads\": %d}\n",
                          (long)live_blocks, (long)live_bytes, WORKERS + 1);
    if (write(STDOUT_FILENO, truth, length) != length)
        return 1;
    abort();
}
