/* Programs whose allocations are known exactly.  usage: known SCENARIO [ARGUMENT]
 * None uses stdio, so that libc allocates only for threads. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <mcheck.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

enum { THREADS = 4, ROUNDS = 20, BLOCKS = 1000, SIZE = 100, LEAKS = 7, LEAK_SIZE = 333 };

static void *volatile kept;

static SITE void leak(int count)
{
    for (int i = 0; i < count; i++)
        kept = malloc(LEAK_SIZE); /* the leak's line */
    kept = NULL;
}

static SITE void churn(long count)
{
    for (long i = 0; i < count; i++) {
        kept = malloc(SIZE);
        free(kept);
    }
}

/* 11 allocations of 1,665 bytes, 11 frees, and 3 failures. */
static void every_function(void)
{
    volatile size_t impossible = SIZE_MAX / 2;
    void *blocks[] = {malloc(1),
                      calloc(3, 4),
                      realloc(NULL, 20),
                      memalign(64, 30),
                      aligned_alloc(32, 32),
                      valloc(50),
                      pvalloc(60),
                      reallocarray(NULL, 7, 10),
                      NULL};
    if (posix_memalign(&blocks[8], 128, 90) != 0 || malloc(impossible) || calloc(impossible, 4))
        abort(); /* NOLINT(clang-analyzer-unix.Malloc) */
    if ((kept = realloc(blocks[0], impossible)) || errno != ENOMEM)
        abort();
    kept = realloc(blocks[2], 1000);
    blocks[2] = kept;
    kept = realloc(malloc(300), 0); /* NOLINT(clang-analyzer-unix.Malloc) */
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
    free(NULL);
}

static pthread_barrier_t barrier;
static void *handed[THREADS][BLOCKS];

static SITE void fill(void **blocks)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(SIZE);
}

/* Each thread frees its neighbour's blocks. */
static void *exchange(void *argument)
{
    intptr_t self = (intptr_t)argument;
    for (int round = 0; round < ROUNDS; round++) {
        fill(handed[self]);
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < BLOCKS; i++)
            free(handed[(self + 1) % THREADS][i]);
        pthread_barrier_wait(&barrier);
    }
    leak(LEAKS);
    return NULL;
}

/* All threads resize and swap the same few blocks, with nothing but the allocator to order them. */
static void *scramble(void *argument)
{
    for (unsigned i = (unsigned)(intptr_t)argument, count = 0; count < ROUNDS * BLOCKS; count++, i += 7) {
        void *block = __atomic_exchange_n(&handed[0][i % 8], NULL, __ATOMIC_ACQ_REL);
        free(__atomic_exchange_n(&handed[0][i % 5], realloc(block, 1 + i % 3000), __ATOMIC_ACQ_REL));
    }
    return NULL;
}

static void *brief(void *unused)
{
    churn(1);
    return unused;
}

static void run_threads(void *(*function)(void *), int count)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (intptr_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, function, (void *)i);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Four images, which leak 1, 2, 3 and 4 blocks. */
static void family(char *self)
{
    leak(1);
    void *inherited = malloc(SIZE);
    if (fork() == 0) {
        free(inherited);
        leak(2);
        execl(self, self, "leak", "3", NULL);
        _exit(EXIT_FAILURE);
    }
    wait(NULL);
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) { /* which runs no fork handlers */
        leak(4);
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
    free(inherited);
}

static int allocate_for_plugin(void)
{
    leak(1);
    return 0;
}

static void call_plugins(char **paths)
{
    for (; *paths; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        ((int (*)(int (*)(void)))dlsym(plugin, "plugin_call"))(allocate_for_plugin);
        dlclose(plugin);
    }
}

static void log_as_text(void)
{
    churn(5);
    mtrace();
    every_function();
    leak(1);
    muntrace();
    leak(5);
}

/* As a daemon does: no descriptor to spare, another folder, and if it can, another user. */
static void confine(void)
{
    enum { NOBODY = 65534 };
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) != 0 || chdir("/") != 0)
        abort();
    if (getuid() == 0 && setuid(NOBODY) != 0 && errno != EINVAL)
        abort();
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(scenario, "functions") == 0) {
        every_function();
    } else if (strcmp(scenario, "leak") == 0) {
        leak((int)number);
    } else if (strcmp(scenario, "churn") == 0) {
        churn(number);
    } else if (strcmp(scenario, "confined") == 0) {
        confine();
        churn(number);
    } else if (strcmp(scenario, "die") == 0) {
        churn(100000);
        leak(LEAKS);
        raise((int)number);
    } else if (strcmp(scenario, "exchange") == 0) {
        run_threads(exchange, THREADS);
    } else if (strcmp(scenario, "scramble") == 0) {
        run_threads(scramble, THREADS);
    } else if (strcmp(scenario, "brief-threads") == 0) {
        for (long i = 0; i < number; i++)
            run_threads(brief, 1);
    } else if (strcmp(scenario, "family") == 0) {
        family(argv[0]);
    } else if (strcmp(scenario, "plugins") == 0) {
        call_plugins(argv + 2);
    } else if (strcmp(scenario, "mtrace") == 0) {
        log_as_text();
    } else {
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
