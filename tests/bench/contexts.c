/* A server's request loop, 1,000 small blocks and then all freed, by three means.  Prints ratios to glibc.
 * Link it with libmcheck; glibc's own functions are reached through a private copy of libc. */
#include "libmcheck/include/heapward/mcheck.h"

#include <dlfcn.h>
#include <obstack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BLOCKS = 1000, REQUESTS = 200, ROUNDS = 101, WAYS = 3 };

static void *(*glibc_malloc)(size_t);
static void (*glibc_free)(void *);
#define obstack_chunk_alloc glibc_malloc
#define obstack_chunk_free glibc_free

static size_t sizes[BLOCKS];
static char *volatile blocks[BLOCKS];
static mcheck_context *context;
static struct obstack pile;

static void with_glibc(void)
{
    for (int i = 0; i < BLOCKS; i++)
        *(blocks[i] = glibc_malloc(sizes[i])) = 1;
    for (int i = 0; i < BLOCKS; i++)
        glibc_free(blocks[i]);
}

static void with_context(void)
{
    for (int i = 0; i < BLOCKS; i++)
        *(blocks[i] = mcheck_context_alloc(context, sizes[i])) = 1;
    mcheck_context_reset(context);
}

static void with_obstack(void)
{
    for (int i = 0; i < BLOCKS; i++)
        *(blocks[i] = obstack_alloc(&pile, sizes[i])) = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
    obstack_free(&pile, blocks[0]);
}

static double nanoseconds_a_block(void (*serve)(void))
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < REQUESTS; i++)
        serve();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / REQUESTS /
           BLOCKS;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double resident_mib(void)
{
    char line[100] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file) || fclose(file) != 0)
        exit(1);
    return strtod(strchr(line, ' '), NULL) * getpagesize() / (1 << 20);
}

static void fill_and_delete(void)
{
    double before = resident_mib();
    mcheck_context *large = mcheck_context_create("large", NULL);
    for (size_t total = 0, i = 0; total < 1u << 30; total += sizes[i++ % BLOCKS])
        memset(mcheck_context_alloc(large, sizes[i % BLOCKS]), 1, sizes[i % BLOCKS]);
    double full = resident_mib();
    mcheck_context_delete(large);
    printf("RSS in MiB: %.1f at first, %.1f with 1 GiB in a context, %.1f once it is deleted\n", before, full,
           resident_mib());
}

int main(void)
{
    void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    if (!libc)
        return 1;
    glibc_malloc = dlsym(libc, "malloc");
    glibc_free = dlsym(libc, "free");
    context = mcheck_context_create("request", NULL);
    obstack_init(&pile);
    unsigned seed = 1;
    for (int i = 0; i < BLOCKS; i++)
        sizes[i] = 8 + (size_t)rand_r(&seed) % (i % 4 ? 56 : 248);

    const char *names[WAYS] = {"glibc malloc and free", "libmcheck context", "obstack"};
    void (*ways[WAYS])(void) = {with_glibc, with_context, with_obstack};
    double times[WAYS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < WAYS; way++)
            times[way][round] = nanoseconds_a_block(ways[way]);
    for (int way = 0; way < WAYS; way++) {
        qsort(times[way], ROUNDS, sizeof(double), ascending);
        printf("%-22s %5.1f ns a block, %.2f of glibc\n", names[way], times[way][ROUNDS / 2],
               times[way][ROUNDS / 2] / times[0][ROUNDS / 2]);
    }
    fill_and_delete();
    return 0;
}
