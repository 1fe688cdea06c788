/* Programs that damage their heap and go on.  usage: survivor SCENE.  It exits 0 if the scene's claims hold.
 */
/* NOLINTBEGIN(clang-analyzer-*,bugprone-*): the errors are the point */
#include "libmcheck/format/layout.h"

#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CLAIM(condition) \
    ((condition) ? (void)0 : (dprintf(2, "not so, line %d: %s\n", __LINE__, #condition), _exit(1)))

enum { THREADS = 8, BLOCKS = 2000, RACES = 3000 };

static pthread_barrier_t barrier;

/* The header at the low end of the heap that holds a block; NULL for a mapped block. */
static const struct heap *heap_of(const void *block)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    const struct heap *found = NULL;
    uintptr_t start, end;
    char access[5];
    while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, access) == 3) {
        /* The kernel may have joined the header's mapping to the one below it. */
        for (; access[1] == 'w' && start < end && start <= (uintptr_t)block; start += getpagesize()) {
            const struct heap *heap = (const struct heap *)start;
            if (heap->magic == HEAP_MAGIC && (uintptr_t)block - start < heap->length)
                found = heap;
        }
    }
    fclose(maps);
    return found;
}

/* Only the root record lists every heap, and any header leads there. */
static unsigned arena_of(const struct root *root, const void *block, bool *corrupt)
{
    for (unsigned id = 0; id <= MAX_ARENAS; id++)
        for (unsigned kind = 0; root->arenas[id] && kind < HEAP_KINDS; kind++)
            for (const struct heap *heap = root->arenas[id]->heaps[kind]; heap; heap = heap->next)
                if ((uintptr_t)block - (uintptr_t)heap < heap->length)
                    return *corrupt = heap->corrupt, id;
    return *corrupt = false, NO_ARENA;
}

static const struct root *root;

static bool is_in_a_corrupt_heap(const void *block)
{
    bool corrupt;
    arena_of(root, block, &corrupt);
    return corrupt;
}

static size_t size_for(size_t i)
{
    return i % 100 == 0 ? 300000 : 1 + i * 37 % 3000;
}

static void overflow(char *block, size_t size)
{
    block[size] = 0;
    free(block);
}

static void *work_around_damage(void *number)
{
    char **old = malloc(BLOCKS * sizeof *old), **new = malloc(BLOCKS * sizeof *new);
    for (size_t i = 0; i < BLOCKS; i++) {
        free(malloc(size_for(i)));
        old[i] = memset(malloc(size_for(i)), (char)i, size_for(i));
    }
    pthread_barrier_wait(&barrier);
    if (number == NULL) {
        overflow(old[1], size_for(1));
        CLAIM(is_in_a_corrupt_heap(old[1]));
        old[1] = memset(malloc(size_for(1)), 1, size_for(1));
    }
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < BLOCKS; i++) {
        new[i] = i % 2 ? realloc(old[i], size_for(i) + 1) : old[i];
        CLAIM(new[i][0] == (char)i &&new[i][size_for(i) - 1] == (char)i);
        if (i % 2 == 0) {
            free(old[i]);
            new[i] = malloc(size_for(i));
        }
    }
    /* While every thread stands still, no heap comes or goes. */
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < BLOCKS; i++)
        CLAIM(!is_in_a_corrupt_heap(new[i]));
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void in_threads(unsigned count, void *(*work)(void *))
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, count);
    for (uintptr_t i = 0; i < count; i++)
        CLAIM(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void eight_threads(void)
{
    in_threads(THREADS, work_around_damage);
}

/* With one arena allowed. */
static void every_arena(void)
{
    bool corrupt;
    overflow(malloc(10), 10);
    char *first = malloc(20), *second = malloc(20), *large = malloc(400000);
    CLAIM(arena_of(root, first, &corrupt) == FALLBACK_ARENA && !corrupt);
    CLAIM(heap_of(first) == heap_of(second) && !heap_of(large));
    overflow(first, 20);
    CLAIM(is_in_a_corrupt_heap(second) && !is_in_a_corrupt_heap(malloc(20)));
}

static void for_ever(void)
{
    for (size_t i = 0; i < 100000; i++)
        overflow(malloc(1 + i % 5000), 1 + i % 5000);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    CLAIM(usage.ru_maxrss < 96 * 1024);
    CLAIM(root->finding_count == 1 && !root->arenas[2]);
}

static void on_abort(int number)
{
    void *frames[32];
    char **names = backtrace_symbols(frames, backtrace(frames, 32));
    CLAIM(names && !is_in_a_corrupt_heap(malloc(10)));
    printf("the handler saw %s\n", names[0]);
    exit(0);
}

static void abort_handler(void)
{
    signal(SIGABRT, on_abort);
    overflow(malloc(10), 10);
    CLAIM(!"reached");
}

static void *race_to_free(void *number)
{
    static char *block;
    static atomic_int arrivals;
    for (int round = 1; round <= RACES; round++) {
        if (number == NULL)
            block = malloc(round % 500 ? 40 : 3000000);
        pthread_barrier_wait(&barrier);
        arrivals++;
        for (int spin = 0; spin < 20000 && arrivals < 2 * round; spin++)
            continue;
        free(block);
        pthread_barrier_wait(&barrier);
        CLAIM(number != NULL || (root->finding_count == 1 && root->findings[0].count == (uint64_t)round));
    }
    return NULL;
}

static void racing_frees(void)
{
    in_threads(2, race_to_free);
    CLAIM(root->findings[0].kind == FINDING_DOUBLE_FREE);
}

static void *volatile hoard;

static void report_without_memory(void)
{
    char *first = malloc(10), *second = malloc(5000);
    overflow(first, 10);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
    for (size_t size = 1 << 20; size > 0; size = size * 7 / 8)
        while ((hoard = malloc(size)))
            continue;
    second[-1] = 0;
    free(second);
    CLAIM(root->finding_count == 2 && !malloc(1));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"eight-threads", eight_threads}, {"every-arena", every_arena},
        {"for-ever", for_ever},           {"abort-handler", abort_handler},
        {"racing-frees", racing_frees},   {"no-memory", report_without_memory},
    };
    root = heap_of(malloc(1))->root;
    for (size_t i = 0; argc == 2 && i < COUNT_OF(scenes); i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            return scenes[i].play(), 0;
    return 2;
}
/* NOLINTEND(clang-analyzer-*,bugprone-*) */
