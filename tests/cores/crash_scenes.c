/* Dies in a named way, after printing the address of the block that is to blame.
 * usage: crash_scenes SCENE [handler].  Built with -fno-builtin, so that every call is made. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-*): the scenes misuse the heap on purpose. */

#define APART __attribute__((noinline))

enum { ROW = 100, TCACHE_DEPTH = 7, BINNED = 2000 };

struct node {
    struct node *volatile next;
    union {
        struct node *volatile other;
        long (*volatile method)(void);
    };
    long value;
};

void *row[ROW];
void *volatile sink;
volatile long total;
static _Thread_local volatile int is_worker;

/* Not through stdio's streams, which allocate. */
static void *blame(void *block)
{
    char line[32];
    if (write(STDOUT_FILENO, line, (size_t)snprintf(line, sizeof line, "%p\n", block)) < 0)
        exit(2);
    return sink = block;
}

static void *lay_row(size_t size)
{
    for (int i = 0; i < ROW; i++)
        row[i] = calloc(1, size);
    return blame(row[ROW / 2]);
}

/* Frees a neighbour afterwards, so that the registers have a second freed block to point to. */
static struct node *stale_node(void)
{
    struct node *node = lay_row(sizeof *node);
    node->next = node->other = row[1];
    free(node);
    free(row[2]);
    return node;
}

APART static long first_field(struct node *node)
{
    return node->next->value + node->value;
}

APART static long second_field(struct node *node)
{
    return node->other->value + node->value;
}

static void stale_first(void)
{
    total = first_field(stale_node());
}

static void stale_second(void)
{
    total = second_field(stale_node());
}

static void stale_call(void)
{
    struct node *node = stale_node();
    total = node->method();
    total += node->value;
}

static void stale_string(void)
{
    struct node *node = stale_node();
    total = (long)strlen((char *)node->other);
    total += node->value;
}

/* Keeps no pointer to the block. */
static void stale_walk(void)
{
    sink = stale_node();
    for (;;)
        sink = ((struct node *)sink)->next;
}

static void uninitialised(void)
{
    /* Too large for the tcache, which glibc does not fill. */
    free(malloc(BINNED));
    total = second_field(blame(malloc(BINNED)));
}

static void pointer_past_end(void)
{
    total = second_field(lay_row(sizeof(void *)));
}

APART static void set_element(long *array, long index)
{
    array[index] = 1;
}

static void far_index(void)
{
    total = (long)1 << 40;
    set_element(lay_row(BINNED), total);
    total++;
}

static void null(void)
{
    stale_node();
    sink = NULL;
    total = ((struct node *)sink)->value;
}

static void null_call(void)
{
    total = ((struct node *)lay_row(sizeof(struct node)))->method();
    total++;
}

/* The freed block holds the bad pointer, but the program took its copy while the block was live. */
static void wild_copy(void)
{
    struct node *volatile *block = lay_row(8 * sizeof(void *));
    block[5] = (struct node *)0x4141414141414140;
    struct node *copy = block[5];
    free((void *)block);
    total = copy->value + (long)block;
    sink = (void *)block;
}

static void protected_block(void)
{
    size_t page = (size_t)getpagesize();
    volatile char *block = blame(aligned_alloc(page, page));
    mprotect((void *)block, page, PROT_READ);
    block[0] = 1;
}

/* Reaches one buffer as the other plus their difference, as compilers make such loops do. */
APART static void copy_by_difference(char *from, intptr_t difference)
{
    from[difference] = *from;
}

static void write_to_constant(void)
{
    char *block = lay_row(BINNED);
    total = (intptr_t) "constant" - (intptr_t)block;
    copy_by_difference(block, total);
    total++;
}

static void *play_stale_second(void *unused)
{
    is_worker = 1;
    stale_second();
    return unused;
}

static void stale_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, play_stale_second, NULL);
    pthread_join(thread, NULL);
}

APART static long recurse(volatile char *above)
{
    volatile char frame[200] = {above[0]};
    return total < 0 ? 0 : recurse(frame) + frame[1];
}

static void deep(void)
{
    total = recurse(lay_row(1));
}

static void free_twice(void *block)
{
    free(block);
    free(sink);
    total++;
}

static void fill_tcache(void)
{
    for (int i = 0; i < TCACHE_DEPTH; i++)
        free(row[2 * i]);
}

static void twice_in_tcache(void)
{
    free_twice(lay_row(sizeof(struct node)));
}

static void twice_in_fastbin(void)
{
    lay_row(sizeof(struct node));
    fill_tcache();
    free_twice(sink);
}

static void twice_in_bin(void)
{
    free_twice(lay_row(BINNED));
}

static void twice_at_top(void)
{
    free_twice(blame(malloc(BINNED)));
}

/* glibc takes the block's contents for a chunk's header. */
static void free_inside(int filler)
{
    sink = (char *)memset(lay_row(BINNED), filler, BINNED) + 64;
    free(sink);
    total++;
}

static void free_among_zeros(void)
{
    free_inside(0);
}

static void free_among_text(void)
{
    free_inside('A');
}

static void free_among_flags(void)
{
    free_inside('B');
}

/* Overwrites a fastbin's link with one that leads to `target`, and has the fastbins merged. */
static void spoil_link(uintptr_t target, int neighbour)
{
    volatile uintptr_t *stale = lay_row(sizeof(struct node));
    fill_tcache();
    free(row[ROW / 2 + 10]);
    free((void *)stale);
    free(row[ROW / 2 + neighbour]);
    *stale = (uintptr_t)stale >> 12 ^ target;
    sink = malloc(BINNED);
}

static void link_unmapped(void)
{
    spoil_link(0x7465677261742e60, 20);
}

static void link_misaligned(void)
{
    spoil_link(0x7465677261742e61, 20);
}

static void link_merged(void)
{
    spoil_link(0x7465677261742e60, -1);
}

/* As a server's crash reporter does. */
static void report_and_die(int number, siginfo_t *details, void *context)
{
    (void)details, (void)context;
    /* Either thread might take a worker's signal.  This makes it the main one. */
    sigset_t all;
    sigfillset(&all);
    if (is_worker)
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    kill(getpid(), number);
    sleep(60);
    _exit(2);
}

#define SCENE(name) \
    {               \
#name, name \
    }

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {
    SCENE(stale_first),
    SCENE(stale_second),
    SCENE(stale_call),
    SCENE(stale_string),
    SCENE(stale_walk),
    SCENE(uninitialised),
    SCENE(pointer_past_end),
    SCENE(far_index),
    SCENE(null),
    SCENE(null_call),
    SCENE(wild_copy),
    SCENE(protected_block),
    SCENE(deep),
    SCENE(twice_in_tcache),
    SCENE(twice_in_fastbin),
    SCENE(twice_in_bin),
    SCENE(twice_at_top),
    SCENE(free_among_zeros),
    SCENE(free_among_text),
    SCENE(free_among_flags),
    SCENE(link_unmapped),
    SCENE(link_misaligned),
    SCENE(link_merged),
    SCENE(write_to_constant),
    SCENE(stale_in_thread),
};

int main(int argc, char **argv)
{
    if (argc > 2)
        sigaction(SIGSEGV,
                  &(struct sigaction){.sa_sigaction = report_and_die,
                                      .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND | SA_NODEFER)},
                  NULL);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play();
    return 2;
}

/* NOLINTEND(clang-analyzer-*) */
