/* Allocation patterns for timing an allocator.  usage: churn PATTERN [PERCENT-OF-USUAL-LENGTH] */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long percent = 100;

static long scaled(long count)
{
    return count / 100 * percent;
}

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 24;
}

/* Mostly small, with a tail up to 4 KiB, as in interpreters and servers. */
static size_t typical_size(uint64_t *state)
{
    static const size_t ceiling[16] = {32, 32,  32,  32,  32,  64,  64,   64,
                                       64, 128, 128, 128, 256, 256, 1024, 4096};
    uint64_t r = next_random(state);
    return 8 + (r >> 4) % (ceiling[r & 15] - 7);
}

static void *filled(size_t size)
{
    return memset(malloc(size), 1, size);
}

static void *pair(void *size)
{
    for (long i = scaled((size_t)size > 1024 ? 10000000 : 40000000); i > 0; i--) {
        char *volatile p = malloc((size_t)size);
        *p = 1;
        free(p);
    }
    return NULL;
}

static void *mixed(void *slots)
{
    size_t count = (size_t)slots;
    void **live = calloc(count, sizeof *live);
    uint64_t state = (uintptr_t)count;
    for (long i = scaled(count > 10000 ? 4000000 : 12000000); i > 0; i--) {
        void **slot = &live[next_random(&state) & (count - 1)];
        free(*slot);
        *slot = filled(typical_size(&state));
    }
    while (count--)
        free(live[count]);
    free(live);
    return NULL;
}

struct node {
    struct node *left, *right;
    long value;
};

static struct node *plant(int depth)
{
    struct node *node = malloc(sizeof *node);
    node->left = depth ? plant(depth - 1) : NULL;
    node->right = depth ? plant(depth - 1) : NULL;
    node->value = depth;
    return node;
}

static void fell(struct node *node)
{
    if (node->left) {
        fell(node->left);
        fell(node->right);
    }
    free(node);
}

static void *tree(void *unused)
{
    for (long i = scaled(2000) / 100 + 1; i > 0; i--)
        fell(plant(19));
    return unused;
}

/* One thread allocates batches and the other frees them. */
static void *handoff(void *unused)
{
    enum { BATCH = 256, LANES = 16 };
    static void *lane[LANES][BATCH];
    static atomic_long made, freed;
    static atomic_int roles;
    int producer = roles++ == 0;
    uint64_t state = 1;
    for (long batch = 0; batch < scaled(16000); batch++) {
        while (producer ? batch - freed >= LANES : batch >= made)
            sched_yield();
        for (int i = 0; i < BATCH; i++)
            if (producer)
                lane[batch % LANES][i] = filled(typical_size(&state));
            else
                free(lane[batch % LANES][i]);
        *(producer ? &made : &freed) += 1;
    }
    return unused;
}

/* Work buffers of 64 KiB to 1 MiB, each page touched: slow where every free trims or unmaps. */
static void *buffers(void *unused)
{
    uint64_t state = 2;
    for (long i = scaled(200000); i > 0; i--) {
        size_t size = (16 + next_random(&state) % 241) * 4096;
        char *volatile p = malloc(size);
        for (size_t at = 0; at < size; at += 4096)
            p[at] = 1;
        free(p);
    }
    return unused;
}

/* Strings that grow by realloc, a few bytes at a time. */
static void *grow(void *unused)
{
    enum { STRINGS = 256 };
    char *text[STRINGS] = {0};
    size_t length[STRINGS] = {0};
    uint64_t state = 3;
    for (long i = scaled(10000000); i > 0; i--) {
        uint64_t r = next_random(&state);
        size_t k = r % STRINGS, more = 1 + (r >> 8) % 48;
        text[k] = realloc(text[k], length[k] + more);
        memset(text[k] + length[k], 'g', more);
        length[k] += more;
        if (length[k] > (32u << k % 10)) {
            free(text[k]);
            text[k] = NULL;
            length[k] = 0;
        }
    }
    for (int k = 0; k < STRINGS; k++)
        free(text[k]);
    return unused;
}

/* Images of 4 to 28 MiB, a few alive at a time. */
static void *frames(void *unused)
{
    enum { KEPT = 12 };
    void *kept[KEPT] = {0};
    uint64_t state = 5;
    for (long i = scaled(400); i > 0; i--) {
        uint64_t r = next_random(&state);
        free(kept[r % KEPT]);
        kept[r % KEPT] = filled((4 << 20) + (r >> 8) % (24 << 20));
    }
    for (int k = 0; k < KEPT; k++)
        free(kept[k]);
    return unused;
}

/* Each phase fills 200 MiB with blocks of its own size, and one in a hundred of them is never freed. */
static void *phases(void *sizes)
{
    uint64_t state = 7;
    for (const size_t *size = sizes; *size != 0; size++) {
        void **newest = NULL;
        for (size_t bytes = 0; bytes < (size_t)scaled(200 << 20); bytes += *size) {
            void **block = filled(*size);
            *block = newest;
            newest = block;
        }
        for (void **older; newest; newest = older) {
            older = *newest;
            if (next_random(&state) % 100 != 0)
                free(newest);
        }
    }
    return NULL;
}

static const size_t rising_sizes[] = {100, 200, 400, 800, 1600, 3200, 0};
static const size_t falling_sizes[] = {3200, 1600, 800, 400, 200, 100, 0};
static const size_t tiny_sizes[] = {24, 40, 56, 72, 0};

enum { MOST_THREADS = 256 };

static const struct {
    const char *name;
    void *(*run)(void *);
    size_t argument;
    int threads;
} patterns[] = {
    {"pair-64", pair, 64, 1},
    {"pair-64-x2", pair, 64, 2},
    {"pair-4096", pair, 4096, 1},
    {"pair-4096-x2", pair, 4096, 2},
    {"pair-65536", pair, 65536, 1},
    {"pair-65536-x2", pair, 65536, 2},
    {"mixed-hot", mixed, 1024, 1},
    {"mixed-cold-x2", mixed, 1 << 18, 2},
    {"tree", tree, 0, 1},
    {"handoff", handoff, 0, 2},
    {"buffers", buffers, 0, 1},
    {"grow", grow, 0, 1},
    {"frames", frames, 0, 1},
    {"pair-64-x32", pair, 64, 32},
    {"mixed-hot-x32", mixed, 1024, 32},
    {"mixed-hot-x256", mixed, 1024, MOST_THREADS},
    {"phases-rising", phases, (size_t)rising_sizes, 1},
    {"phases-falling", phases, (size_t)falling_sizes, 1},
    {"phases-tiny", phases, (size_t)tiny_sizes, 1},
};

int main(int argc, char **argv)
{
    if (argc > 2)
        percent = strtol(argv[2], NULL, 10);
    for (size_t i = 0; argc > 1 && i < sizeof patterns / sizeof *patterns; i++) {
        if (strcmp(patterns[i].name, argv[1]) != 0)
            continue;
        pthread_t thread[MOST_THREADS];
        for (int t = 0; t < patterns[i].threads; t++)
            pthread_create(&thread[t], NULL, patterns[i].run, (void *)patterns[i].argument);
        for (int t = 0; t < patterns[i].threads; t++)
            pthread_join(thread[t], NULL);
        return 0;
    }
    fputs("usage: churn PATTERN [PERCENT]\n", stderr);
    return 64;
}
