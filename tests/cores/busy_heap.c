/* Threads that do nothing but allocate and free, each other's blocks too, until the process is ended or its
 * standard input closes.  Some exit and are replaced.  usage: busy_heap THREADS (0 uses only the main one).
 */
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 4096, ROUNDS = 100000, FILLED = 300 };

static _Atomic(void *) slots[SLOTS];
static atomic_uint seeds;

static size_t random_size(unsigned *seed)
{
    static const size_t limits[] = {32, 64, 120, 120, 500, 1000, 4000, 20000};
    size_t limit = rand_r(seed) % 2000 == 0 ? 3 << 20 : limits[rand_r(seed) % 8];
    return 1 + (size_t)rand_r(seed) % limit;
}

static void *churn(void *unused)
{
    unsigned seed = ++seeds;
    for (int round = 0; round < ROUNDS; round++) {
        _Atomic(void *) *slot = &slots[rand_r(&seed) % SLOTS];
        size_t size = random_size(&seed);
        int choice = rand_r(&seed) % 10;
        void *block = choice == 0   ? realloc(atomic_exchange(slot, NULL), size)
                      : choice == 1 ? memalign(128, size)
                      : choice == 2 ? calloc(1, size)
                                    : malloc(size);
        memset(block, round, size < FILLED ? size : FILLED);
        free(atomic_exchange(slot, block));
    }
    malloc_trim(0);
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) != 0)
        _exit(0);
    return NULL;
}

static void *keep_one_churning(void *unused)
{
    for (pthread_t thread; pthread_create(&thread, NULL, churn, NULL) == 0;)
        pthread_join(thread, NULL);
    exit(1);
}

int main(int argc, char **argv)
{
    int threads = argc > 1 ? atoi(argv[1]) : 0;
    pthread_t thread;
    for (int i = 1; i < threads; i++)
        pthread_create(&thread, NULL, keep_one_churning, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    for (;;)
        churn(NULL);
}
