/* A process to take cores of.  usage: subject MODE; it prints a line of JSON once it is ready.
 *   abort, fault, overflow-stack   die, the second in a thread of its own
 *   rest                           wait, with guard, protected, excluded and untouched pages around
 *   headless                       the same, after the main thread has exited
 *   busy                           8 threads allocate, free and hand over blocks
 *   churn-threads                  threads come and go
 *   signals                        signal itself without pause, and exit if one is lost */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { GUARD_INSTALL = 102, BUSY_THREADS = 8, SHARED_SLOTS = 4096, UNTOUCHED_SIZE = 16 << 20 };

struct user {
    struct user *next;
    char *name;
    void (*greet)(void);
    long numbers[2];
} * users;
long table[16];
const char motto[] = "kept in the file alone";
static _Atomic(void *) shared[SHARED_SLOTS];
static volatile sig_atomic_t signals_seen;

static void rest(void)
{
    for (;;)
        pause();
}

__attribute__((noinline)) static struct user *add_user(const char *name)
{
    struct user *user = calloc(1, sizeof *user);
    *user = (struct user){.next = users, .name = strdup(name), .greet = rest};
    return users = user;
}

static char *map_pages(size_t size, const char *text)
{
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        exit(1);
    madvise(pages, size, MADV_NOHUGEPAGE);
    memcpy(pages, text, strlen(text) + 1);
    return pages;
}

static void announce(const long *local)
{
    size_t page = getpagesize();
    char *guarded = map_pages(3 * page, "before"), *protected = map_pages(page, "hidden");
    char *excluded = map_pages(page, "secret"), *sparse = map_pages(UNTOUCHED_SIZE, "sparse");
    memcpy(guarded + 2 * page, "beyond", sizeof "beyond");
    madvise(guarded + page, page, GUARD_INSTALL); /* an older kernel leaves an untouched page */
    mprotect(protected, page, PROT_NONE);
    madvise(excluded, page, MADV_DONTDUMP);

    add_user("Ada Lovelace \033[31m");
    add_user("Grace Hopper");
    char *volatile freed = malloc(200);
    char text[600];
    int length =
        snprintf(text, sizeof text,
                 "{\"pid\": %d, \"user\": \"%p\", \"name\": \"%p\", \"freed\": \"%p\", \"table\": \"%p\", "
                 "\"motto\": \"%p\", \"code\": \"%p\", \"local\": \"%p\", \"beyond\": \"%p\", "
                 "\"protected\": \"%p\", \"excluded\": \"%p\", \"sparse\": \"%p\"}\n",
                 getpid(), users, users->next->name, freed, table, motto, add_user, local, guarded + 2 * page,
                 protected, excluded, sparse);
    free(freed);
    if (write(STDOUT_FILENO, text, length) != length)
        exit(1);
}

static void *fault(void *address)
{
    *(volatile char *)address = 1;
    return NULL;
}

__attribute__((noinline)) static long recurse(volatile long *above)
{
    volatile long here[32] = {*above + 1};
    return here[0] ? recurse(here) + here[1] : 0;
}

static size_t random_size(unsigned *seed)
{
    int kind = rand_r(seed) % 1000;
    return 1 + rand_r(seed) % (kind == 0 ? 2 << 20 : kind < 20 ? 60000 : kind < 200 ? 3000 : 200);
}

static void *allocate_forever(void *number)
{
    for (unsigned seed = (unsigned long)number;;) {
        _Atomic(void *) *slot = &shared[rand_r(&seed) % SHARED_SLOTS];
        size_t size = random_size(&seed);
        int choice = rand_r(&seed) % 16;
        void *block = choice == 0   ? realloc(atomic_exchange(slot, NULL), size)
                      : choice == 1 ? calloc(1, size)
                      : choice == 2 ? memalign(64 << rand_r(&seed) % 4, size)
                                    : malloc(size);
        memset(block, (int)seed, size < 4096 ? size : 4096);
        free(atomic_exchange(slot, block));
        if (rand_r(&seed) % 200000 == 0)
            malloc_trim(0);
    }
    return NULL;
}

static void *do_nothing(void *unused)
{
    return NULL;
}

static void *rest_in_thread(void *unused)
{
    rest();
    return NULL;
}

static void on_signal(int number)
{
    signals_seen = 1;
}

/* raise() delivers its signal before it returns. */
static void signal_self(void)
{
    signal(SIGRTMIN, on_signal);
    for (;; signals_seen = 0)
        if (raise(SIGRTMIN) != 0 || !signals_seen)
            exit(1);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long local = 1;
    pthread_t thread;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
    announce(&local);
    if (strcmp(mode, "abort") == 0)
        abort();
    if (strcmp(mode, "overflow-stack") == 0)
        return (int)recurse(&local);
    if (strcmp(mode, "fault") == 0)
        pthread_create(&thread, NULL, fault, (void *)0x18);
    if (strcmp(mode, "signals") == 0)
        signal_self();
    for (long i = 0; strcmp(mode, "busy") == 0 && i < BUSY_THREADS; i++)
        pthread_create(&thread, NULL, allocate_forever, (void *)i);
    while (strcmp(mode, "churn-threads") == 0)
        if (pthread_create(&thread, NULL, do_nothing, NULL) == 0)
            pthread_join(thread, NULL);
    if (strcmp(mode, "headless") == 0 && pthread_create(&thread, NULL, rest_in_thread, NULL) == 0)
        pthread_exit(NULL);
    rest();
}
