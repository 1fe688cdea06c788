/* Builds a known heap on whichever allocator it is given, and aborts.  It prints "live ADDRESS SIZE",
 * "lost ADDRESS SIZE" and "freed ADDRESS" for its blocks, with the usable sizes.  usage: scenes [fork|MISUSE]
 * With a misuse, it then commits that, and prints "culprit ADDRESS". */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, BLOCKS = 3000, LOST_EVERY = 50, VICTIMS = 8, VICTIM_SIZE = 200, SCRUBBED = 32 << 10 };

void *kept[THREADS][BLOCKS], *aligned[3], *victims[VICTIMS];
void **in_own_memory;

/* Inverted, so that they are no pointers. */
static uintptr_t freed[THREADS][BLOCKS], lost[THREADS][BLOCKS];
static pthread_barrier_t step;

static void say(const char *what, uintptr_t address, size_t size)
{
    char line[80];
    int length = snprintf(line, sizeof line, "%s 0x%lx %zu\n", what, (unsigned long)address, size);
    if (write(STDOUT_FILENO, line, (size_t)length) != length)
        _exit(1);
}

static size_t size_for(int number)
{
    if (number % 1000 == 999)
        return 300000 + (size_t)number * 1000;
    if (number % 100 == 98)
        return 9000 + (size_t)number * 13;
    return number % 5 == 0 ? 8 : 1 + (size_t)number * 7 % 900;
}

__attribute__((noinline)) static void fill(int thread)
{
    for (int i = 0; i < BLOCKS; i++)
        kept[thread][i] = memset(malloc(size_for(i)), 0, size_for(i));
    for (int i = 0; i < BLOCKS; i++)
        memset(kept[thread][i], 0, malloc_usable_size(kept[thread][i]));
}

/* Nothing is allocated after this, so what is freed stays free. */
__attribute__((noinline)) static void thin_out(int thread)
{
    for (int i = 0; i < BLOCKS; i++) {
        if (i % LOST_EVERY == 1) {
            lost[thread][i] = ~(uintptr_t)kept[thread][i];
        } else if (i % 3 == 0 || (i > BLOCKS / 2 && i < BLOCKS * 3 / 4)) {
            freed[thread][i] = ~(uintptr_t)kept[thread][i];
            free(kept[thread][i]);
        } else {
            continue;
        }
        kept[thread][i] = NULL;
    }
}

__attribute__((noinline)) static void scrub_stack(void)
{
    char area[SCRUBBED];
    explicit_bzero(area, sizeof area);
}

static void play(int thread)
{
    fill(thread);
    pthread_barrier_wait(&step);
    thin_out(thread);
    scrub_stack();
    pthread_barrier_wait(&step);
}

static void *play_and_rest(void *thread)
{
    play((int)(intptr_t)thread);
    for (;;)
        pause();
    return NULL;
}

static void *end_at_once(void *unused)
{
    free(malloc(100));
    return NULL;
}

__attribute__((noinline)) static void print_truth(void)
{
    for (int thread = 0; thread < THREADS; thread++) {
        for (int i = 0; i < BLOCKS; i++) {
            if (kept[thread][i])
                say("live", (uintptr_t)kept[thread][i], malloc_usable_size(kept[thread][i]));
            else if (lost[thread][i])
                say("lost", ~lost[thread][i], malloc_usable_size((void *)~lost[thread][i]));
            else
                say("freed", ~freed[thread][i], 0);
        }
    }
    for (size_t i = 0; i < sizeof aligned / sizeof *aligned; i++)
        say("live", (uintptr_t)aligned[i], malloc_usable_size(aligned[i]));
}

/* A cache of the program's own, as Redis makes for Lua. */
static void use_explicit_cache(void)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    void (*release_to)(void *, int) = dlsym(RTLD_DEFAULT, "dallocx");
    unsigned cache;
    if (control("tcache.create", &cache, &(size_t){sizeof cache}, NULL, 0) != 0)
        _exit(1);
    release_to(victims[3], (int)(cache + 2) << 8);
}

/* Through a pointer, so that compilers do not object to the misuse. */
static void (*volatile release)(void *) = free;

static void misuse(const char *how)
{
    char *volatile block = victims[3];
    if (strcmp(how, "double-free") == 0) {
        release(block);
        release(victims[5]);
        release(block);
    } else if (strcmp(how, "write-after-free") == 0 || strcmp(how, "zero-after-free") == 0) {
        release(victims[5]);
        release(block);
        memset(block, how[0] == 'w' ? 'A' : 0, sizeof(void *));
    } else if (strcmp(how, "follow-freed") == 0) {
        release(block);
        **(char *volatile *)(block + 16) = 0;
    } else if (strcmp(how, "write-then-allocate") == 0) {
        release(block);
        memset(block, 'A', sizeof(void *));
        for (int i = 0; i < VICTIMS; i++)
            victims[i] = malloc(VICTIM_SIZE);
    } else if (strcmp(how, "interior-free") == 0) {
        release(block + 16);
    } else if (strcmp(how, "free-after-pointer") == 0) {
        /* musl reads a block's offset from its group where this pointer is. */
        memcpy(block + 8, &(uint64_t){0x555504000000}, sizeof(uint64_t));
        release(block + 16);
    } else if (strcmp(how, "free-local") == 0) {
        _Alignas(16) char local[32];
        release(local + 16);
    } else if (strcmp(how, "overflow") == 0) {
        block[VICTIM_SIZE] = 'A';
    } else if (strcmp(how, "long-overflow") == 0) {
        memset(block, 'A', 2 * VICTIM_SIZE);
    } else if (strcmp(how, "underflow") == 0) {
        block[-1] = 'A';
    } else if (strcmp(how, "explicit-cache") == 0) {
        use_explicit_cache();
    } else {
        _exit(1);
    }
}

/* The child has none of the other threads. */
static void go_on_in_child(void)
{
    if (fork() == 0)
        return;
    wait(NULL);
    _exit(0);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, end_at_once, NULL);
    pthread_join(thread, NULL);

    /* The allocator's neighbours are roots. */
    in_own_memory = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    in_own_memory[100] = calloc(1, 77);
    void **in_break = sbrk(4096);
    if (in_break != (void *)-1)
        in_break[100] = calloc(1, 77);

    aligned[0] = memset(memalign(256, 100), 0, 100);
    aligned[1] = memset(memalign(8192, 5000), 0, 5000);
    aligned[2] = memset(memalign(16 << 20, 100), 0, 100);
    for (int i = 0; i < VICTIMS; i++)
        victims[i] = calloc(1, VICTIM_SIZE);
    pthread_barrier_init(&step, NULL, THREADS);
    for (intptr_t i = 1; i < THREADS; i++)
        pthread_create(&thread, NULL, play_and_rest, (void *)i);
    play(0);
    print_truth();
    if (argc > 1 && strcmp(argv[1], "fork") == 0) {
        go_on_in_child();
    } else if (argc > 1) {
        say("culprit", (uintptr_t)victims[3], 0);
        misuse(argv[1]);
    }
    scrub_stack();
    abort();
}
