/* Heaps whose leaks must come out the same at exit and in a core.  usage: shapes SHAPE [wait]
 * With `wait`, it prints a line and sleeps, to be read from outside. */
/* NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 4, RECORDS = 20000 };

void *volatile globals[4];
static __thread void *volatile in_thread_local;
static pthread_barrier_t all_started;

struct __attribute__((packed)) record {
    char kind;
    void *volatile name;
};

static void *tagged(void *pointer, uint64_t tag)
{
    return (void *)((uintptr_t)pointer | tag << 48);
}

static struct record *make_records(size_t count)
{
    struct record *records = calloc(count, sizeof *records);
    for (size_t i = 0; i < count; i++)
        records[i].name = calloc(1, 10);
    return records;
}

/* Lost: 3 records with their names, and a block whose middle some number happens to look like. */
static void disguised(void)
{
    void **node = calloc(1, 24);
    node[1] = calloc(1, 24);
    globals[0] = tagged(node, 0x8123);
    globals[1] = make_records(RECORDS);
    *(void **)(globals[2] = malloc(sizeof(void *))) = tagged(make_records(1), 0xfffe);
    char *large = calloc(1, 5000);
    globals[3] = tagged(large + 3000, 0x1234);
    make_records(3);
}

struct part {
    struct part *volatile parent, *volatile children[3];
};

static struct part *add_part(struct part *parent, int index, size_t size)
{
    struct part *part = calloc(1, size);
    part->parent = parent;
    return parent->children[index] = part;
}

/* In each of the next three the head has 600 bytes. */
static void head_first(void)
{
    struct part *head = calloc(1, 600);
    add_part(head, 0, 4000);
    add_part(head, 1, 200);
    head->children[2] = calloc(1, 20);
}

static void head_last(void)
{
    struct part *leaves[3];
    for (int i = 0; i < 3; i++)
        leaves[i] = calloc(1, 40);
    struct part *head = calloc(1, 600);
    for (int i = 0; i < 3; i++)
        (head->children[i] = leaves[i])->parent = head;
}

static void grow(struct part *part, int depth)
{
    for (int i = 0; depth > 0 && i < 3; i++)
        grow(add_part(part, i, 40), depth - 1);
}

/* More blocks point to each inner node than to the head. */
static void tree(void)
{
    grow(add_part(calloc(1, 600), 0, 40), 3);
}

static void *work(void *ends)
{
    /* As under glibc 2.42, where the guard is no mapping of its own and neighbouring stacks become one. */
    pthread_attr_t attributes;
    void *bottom;
    size_t size, guard;
    if (pthread_getattr_np(pthread_self(), &attributes) ||
        pthread_attr_getstack(&attributes, &bottom, &size) ||
        pthread_attr_getguardsize(&attributes, &guard) ||
        mprotect((char *)bottom - guard, guard, PROT_READ | PROT_WRITE) != 0)
        abort();
    pthread_attr_destroy(&attributes);

    void *volatile in_frame[512];
    in_frame[0] = calloc(1, 100);
    in_thread_local = calloc(1, 100);
    pthread_barrier_wait(&all_started);
    while (!ends)
        pause();
    return in_frame[0] ? NULL : ends;
}

/* Every other thread ends, and loses two blocks. */
static void joined_stacks(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_started, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i % 2));
    pthread_barrier_wait(&all_started);
    for (size_t i = 1; i < THREADS; i += 2)
        pthread_join(threads[i], NULL);
}

/* Nothing is lost, but a core lacks the only pointer. */
static void not_dumped(void)
{
    void **table = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED || madvise(table, 4096, MADV_DONTDUMP) != 0)
        abort();
    for (int i = 0; i < 10; i++)
        table[i] = malloc(50);
}

static void *resize_for_ever(void *table)
{
    for (;;)
        table = realloc(realloc(table, 100100), 100000);
    return NULL;
}

/* Nothing is lost. */
static void in_realloc(void)
{
    void **table = calloc(1, 100000);
    for (int i = 0; i < 100; i++)
        table[i] = malloc(40);
    pthread_t thread;
    pthread_create(&thread, NULL, resize_for_ever, table);
}

/* Nothing is lost.  A live block lies where most of a freed one was, to whose start a pointer remains. */
static void in_old_place(void)
{
    const size_t mib = 1 << 20;
    free(globals[0] = malloc(300 * mib));
    void **table = globals[1] = malloc(200 * mib);
    table[0] = malloc(777);
}

static void scrub_stack(void)
{
    char area[32 << 10];
    explicit_bzero(area, sizeof area);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*make)(void);
    } shapes[] = {{"disguised", disguised},         {"head_first", head_first},
                  {"head_last", head_last},         {"tree", tree},
                  {"joined_stacks", joined_stacks}, {"in_realloc", in_realloc},
                  {"not_dumped", not_dumped},       {"in_old_place", in_old_place}};
    /* Smaller blocks then lie below the heads, under any allocator. */
    free(calloc(1, 40));
    free(calloc(1, 200));
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) != 0)
            continue;
        shapes[i].make();
        scrub_stack();
        if (argc > 2) {
            puts("ready");
            fflush(stdout);
            sleep(100);
        }
        return 0;
    }
    return 64;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
