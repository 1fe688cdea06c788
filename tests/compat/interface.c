/* glibc's functions for tuning and asking about the heap tell the truth.  The argument names a scene. */
#include "tests/correct/check.h"

#include <malloc.h>

enum { KIB = 1 << 10, MIB = 1 << 20, BLOCKS = 4000, SIZE = 4000, THREADS = 3 };

static char *blocks[BLOCKS];
static pthread_barrier_t together;

static void fill(void)
{
    for (int i = 0; i < BLOCKS; i++)
        memset(blocks[i] = malloc(SIZE), 1, SIZE);
}

static void empty(void)
{
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

static void counts(void)
{
    size_t before = mallinfo2().uordblks, asked = BLOCKS * SIZE;
    fill();
    struct mallinfo2 full = mallinfo2();
    CHECK(full.uordblks - before >= asked && full.uordblks - before <= asked + asked / 3, "%zu bytes in use",
          full.uordblks - before);
    CHECK(full.arena == full.uordblks + full.fordblks, "the totals disagree");
    CHECK((size_t)mallinfo().uordblks == full.uordblks, "mallinfo differs from mallinfo2");
    void *large = malloc(40 * MIB);
    struct mallinfo2 mapped = mallinfo2();
    CHECK(mapped.hblks == 1 && mapped.hblkhd / MIB == 40, "%zu bytes are mapped", mapped.hblkhd);
    malloc_stats();
    CHECK(malloc_info(0, stdout) == 0 && malloc_info(1, stdout) == -1, "malloc_info's result is wrong");
    free(large);
    empty();
    CHECK(mallinfo2().hblks == 0 && mallinfo2().uordblks <= before + 64 * KIB, "freed blocks still count");
}

static void trim(void)
{
    mallopt(M_TRIM_THRESHOLD, 1024 * MIB);
    fill();
    empty();
    CHECK(mallinfo2().arena >= BLOCKS * SIZE, "memory went back below the threshold");
    CHECK(malloc_trim(4 * MIB) == 1 && mallinfo2().arena / MIB == 4, "%zu bytes kept", mallinfo2().arena);
    CHECK(malloc_trim(0) == 1 && mallinfo2().arena < MIB, "%zu bytes left", mallinfo2().arena);
    CHECK(malloc_trim(0) == 0, "malloc_trim claims to have given back more");
    rss_at_most(8, "after malloc_trim");
}

static void *allocate_together(void *unused)
{
    free(malloc(1));
    pthread_barrier_wait(&together);
    return NULL;
}

static void run_together(int count)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, count);
    for (int i = 0; i < count; i++)
        threads[i] = start_thread(allocate_together, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *fill_and_empty(void *unused)
{
    fill();
    empty();
    return NULL;
}

/* Prints one number, which a switch should change. */
static size_t measure(const char *what)
{
    if (strcmp(what, "new-byte") == 0) {
        blocks[0] = malloc(100);
        return (uint8_t)blocks[0][50]; /* NOLINT(clang-analyzer-core.uninitialized.UndefReturn) */
    }
    if (strcmp(what, "mappings") == 0) {
        for (int i = 0; i < 5; i++)
            blocks[i] = malloc(i < 3 ? 100 * KIB : 8 * MIB);
        return mallinfo2().hblks;
    }
    pthread_join(start_thread(fill_and_empty, NULL), NULL);
    return mallinfo2().arena / MIB;
}

int main(int argc, char **argv)
{
    for (int i = 2; i + 1 < argc; i += 2)
        CHECK(mallopt(atoi(argv[i]), atoi(argv[i + 1])) == 1, "mallopt refused");
    if (strcmp(argv[1], "counts") == 0) {
        counts();
    } else if (strcmp(argv[1], "trim") == 0) {
        trim();
    } else if (strcmp(argv[1], "in-turn") == 0 || strcmp(argv[1], "together") == 0) {
        for (int round = 0; round < 10; round++)
            run_together(argv[1][0] == 't' ? THREADS : 1);
        malloc_info(0, stdout);
    } else {
        printf("%zu\n", measure(argv[1]));
    }
    return 0;
}
