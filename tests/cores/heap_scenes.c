/* Leaves the heap in a named state, prints what a reader should say about it as JSON, and dumps core.
 * usage: heap_scenes SCENE [NUMBER].  Built with -fno-builtin, so that every call is made. */
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the scenes misuse the heap on purpose. */

enum { ROW = 40, TINY = 24, SMALL = 200, BINNED = 2008, MAPPED = 1 << 20, MARKED = 77, TCACHE_DEPTH = 7 };

char *row[ROW];
void *kept[100000];
static char *culprit, *victim;
static long number;

static void lay_row(size_t size)
{
    for (int i = 0; i < ROW; i++)
        row[i] = calloc(1, size);
    culprit = row[20];
    victim = row[21];
}

/* Not memset, whose bounds libmcheck would check. */
static void fill(volatile char *start, int byte, size_t length)
{
    for (size_t i = 0; i < length; i++)
        start[i] = (char)byte;
}

static void overflow(void)
{
    lay_row(BINNED);
    fill(culprit, 'A', BINNED + 8);
}

static void overflow_by_nul(void)
{
    lay_row(0x108);
    fill(culprit, 'A', 0x108);
    fill(culprit + 0x108, 0, 1);
}

static void overflow_far(void)
{
    lay_row(SMALL);
    free(row[22]);
    fill(culprit, 'A', 5 * SMALL);
}

static void overflow_into_bin(void)
{
    lay_row(BINNED);
    free(row[5]);
    free(victim);
    free(row[30]);
    fill(culprit, 'A', BINNED + 64);
}

static void overflow_into_tcache(void)
{
    lay_row(SMALL);
    free(row[5]);
    free(victim);
    free(row[30]);
    fill(culprit, 'A', SMALL + 32);
}

static void overflow_into_top(void)
{
    culprit = malloc(BINNED);
    fill(culprit, 'A', BINNED + 8);
}

/* The victim's size is still a possible one, and leads into the middle of a later chunk. */
static void overflow_with_size(void)
{
    lay_row(SMALL);
    uint64_t size = (SMALL + 8) * 2 + 0x41;
    memcpy(culprit + malloc_usable_size(culprit), &size, sizeof size);
}

static void overflow_mapped(void)
{
    char *above = malloc(MAPPED);
    for (int i = 0; i < ROW && !victim; i++, above = culprit) {
        culprit = malloc(MAPPED);
        victim = culprit + malloc_usable_size(culprit) + 32 >= above && culprit < above ? above : NULL;
    }
    fill(culprit, 'A', (size_t)(victim - culprit));
}

static void overflow_twice(void)
{
    overflow();
    fill(row[30], 'B', BINNED + 8);
}

static void underflow(void)
{
    lay_row(BINNED);
    free(row[19]);
    fill(culprit - 8, 'A', 8);
}

static void write_freed(size_t size, size_t offset)
{
    lay_row(size);
    for (int i = 0; i < ROW; i += 4)
        if (size != SMALL || (i >= 12 && i <= 28))
            free(row[i]);
    for (int i = 1; size == TINY && i < ROW; i += 4)
        free(row[i]);
    if (size == TINY)
        culprit = row[33];
    fill(culprit + offset, 'A', 8);
}

static void write_tcache_link(void)
{
    write_freed(SMALL, 0);
}

static void write_tcache_key(void)
{
    write_freed(SMALL, 8);
}

static void write_lone_key(void)
{
    lay_row(SMALL);
    free(culprit);
    fill(culprit + 8, (int)number, 8);
}

static void write_fastbin_link(void)
{
    write_freed(TINY, 0);
}

static void write_bin_link(void)
{
    write_freed(BINNED, (size_t)number);
}

static void free_twice_in_fastbin(void)
{
    lay_row(TINY);
    for (int i = 0; i < TCACHE_DEPTH; i++)
        free(row[i]);
    free(culprit);
    free(victim);
    free(culprit);
}

static void free_twice_caught(void)
{
    lay_row(SMALL);
    free(culprit);
    free(culprit);
}

static void *overflow_and_free(void *unused)
{
    overflow();
    dprintf(STDOUT_FILENO, "{\"culprit\": \"%p\"}\n", (void *)culprit);
    free(culprit);
    return NULL;
}

/* glibc aborts with the arena's lock held, which must not pass for a call in progress. */
static void abort_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, overflow_and_free, NULL);
    pthread_join(thread, NULL);
}

/* The scenes below are healthy.  Each keeps `number` blocks of MARKED * 8 bytes. */

static void keep_marked(long first, long count)
{
    for (long i = first; i < first + count; i++)
        kept[i] = strcpy(malloc(MARKED * 8), i == 0 ? "needle" : "hay");
}

static void plain(void)
{
    keep_marked(0, number);
}

static void moved_break(void)
{
    keep_marked(0, number / 2);
    fill(sbrk(10000), 'x', 10000);
    keep_marked(number / 2, number - number / 2);
}

static void blocked_break(void)
{
    keep_marked(0, 1);
    char *wall = (char *)(((uintptr_t)sbrk(0) + 0x1ffff) & ~(uintptr_t)0xffff);
    if (mmap(wall, MAPPED, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != wall)
        exit(1);
    keep_marked(1, number - 1);
}

static pthread_barrier_t cached;

static void *cache_and_rest(void *unused)
{
    for (int i = 0; i < TCACHE_DEPTH; i++)
        row[i] = malloc(MARKED * 8);
    for (int i = 0; i < TCACHE_DEPTH; i++)
        free(row[i]);
    pthread_barrier_wait(&cached);
    for (;;)
        pause();
    return NULL;
}

/* The child has the other thread's tcache, in the middle of the main arena, but not the thread. */
static void forked(void)
{
    pthread_t thread;
    mallopt(M_ARENA_MAX, 1);
    keep_marked(0, number);
    pthread_barrier_init(&cached, NULL, 2);
    pthread_create(&thread, NULL, cache_and_rest, NULL);
    pthread_barrier_wait(&cached);
    if (fork() != 0) {
        wait(NULL);
        _exit(0);
    }
}

static void pinned(void)
{
    enum { BLOCKS = 4000 };
    for (int i = 0; i < BLOCKS; i++)
        kept[i] = memset(malloc(4000), 1, 4000);
    culprit = malloc(4000);
    for (int i = 0; i < BLOCKS; i++)
        free(kept[i]);
}

static void fragmented(void)
{
    enum { BLOCKS = 8000 };
    for (int i = 0; i < BLOCKS; i++)
        kept[i] = memset(malloc(i % 2 ? 32 : 3000), 1, i % 2 ? 32 : 3000);
    for (int i = 0; i < BLOCKS; i += 2)
        free(kept[i]);
}

static void failed_assertion(void)
{
    assert(!"free(): invalid pointer");
}

static void no_malloc(void)
{
    abort();
}

#ifdef __x86_64__
enum { TRAP_FLAG = 0x100 };

static void count_step(int signal_number, siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
    if (--number <= 0)
        signal(SIGTRAP, SIG_DFL);
}

/* Dies after `number` instructions of a run of calls that split, merge, sort, cache and map chunks. */
static void *step_through_malloc(void *unused)
{
    lay_row(BINNED);
    free(row[5]);
    free(malloc(SMALL));
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = count_step, .sa_flags = SA_SIGINFO}, NULL);
    raise(SIGTRAP);
    for (int i = 10;; i = i % 30 + 2) {
        free(row[i]);
        free(row[i + 1]);
        free(malloc(SMALL));
        row[i] = malloc(BINNED / 2 + 100);
        row[i + 1] = realloc(calloc(1, TINY), 3 * BINNED);
        free(memalign(256, i % 8 ? SMALL : MAPPED * i));
    }
    return NULL;
}

static void interrupted(void)
{
    step_through_malloc(NULL);
}

static void interrupted_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, step_through_malloc, NULL);
    pthread_join(thread, NULL);
}
#endif

#define SCENE(name) \
    {               \
#name, name \
    }

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {
    SCENE(overflow),
    SCENE(overflow_by_nul),
    SCENE(overflow_far),
    SCENE(overflow_into_bin),
    SCENE(overflow_into_tcache),
    SCENE(overflow_into_top),
    SCENE(overflow_with_size),
    SCENE(overflow_mapped),
    SCENE(overflow_twice),
    SCENE(underflow),
    SCENE(write_tcache_link),
    SCENE(write_tcache_key),
    SCENE(write_lone_key),
    SCENE(write_fastbin_link),
    SCENE(write_bin_link),
    SCENE(free_twice_in_fastbin),
    SCENE(free_twice_caught),
    SCENE(abort_in_thread),
    SCENE(plain),
    SCENE(moved_break),
    SCENE(blocked_break),
    SCENE(forked),
    SCENE(pinned),
    SCENE(fragmented),
    SCENE(failed_assertion),
    SCENE(no_malloc),
#ifdef __x86_64__
    SCENE(interrupted),
    SCENE(interrupted_thread),
#endif
};

int main(int argc, char **argv)
{
    number = argc > 2 ? atol(argv[2]) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        scenes[i].play();
        /* Not through stdio's streams, which allocate. */
        char truth[100];
        int length = snprintf(truth, sizeof truth, "{\"culprit\": \"%p\", \"victim\": \"%p\"}\n",
                              (void *)culprit, (void *)victim);
        if (write(STDOUT_FILENO, truth, (size_t)length) == length)
            abort();
    }
    return 2;
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
