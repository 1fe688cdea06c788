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

static const struct {
    const char *name;
    void *(*run)(void *);
    size_t argument;
    int threads;
} patterns[] = {
    {"pair-64", pair, 64, 1},        {"pair-64-x2", pair, 64, 2},          {"pair-4096", pair, 4096, 1},
    {"pair-4096-x2", pair, 4096, 2}, {"pair-65536", pair, 65536, 1},       {"pair-65536-x2", pair, 65536, 2},
    {"mixed-hot", mixed, 1024, 1},   {"mixed-cold-x2", mixed, 1 << 18, 2}, {"tree", tree, 0, 1},
    {"handoff", handoff, 0, 2},      {"buffers", buffers, 0, 1},           {"grow", grow, 0, 1},
};

int main(int argc, char **argv)
{
    if (argc > 2)
        percent = strtol(argv[2], NULL, 10);
    for (size_t i = 0; argc > 1 && i < sizeof patterns / sizeof *patterns; i++) {
        if (strcmp(patterns[i].name, argv[1]) != 0)
            continue;
        pthread_t thread[2];
        for (int t = 0; t < patterns[i].threads; t++)
            pthread_create(&thread[t], NULL, patterns[i].run, (void *)patterns[i].argument);
        for (int t = 0; t < patterns[i].threads; t++)
            pthread_join(thread[t], NULL);
        return 0;
    }
    fputs("usage: churn PATTERN [PERCENT]\n", stderr);
    return 64;
}
