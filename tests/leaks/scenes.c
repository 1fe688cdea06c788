/* Programs for the leak check, one a scene.  Each ends by losing one block of LAST_LEAK bytes, so that a
 * check that gave up cannot pass for one that found nothing. */
/* NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point */
#include "tests/leaks/sandbox.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { LAST_LEAK = 777, CHILDS_LEAK = 555, THREADS = 6, STACK_SIZE = 64 << 10 };

int mcheck_check_leaks(void) __attribute__((weak));

struct link {
    struct link *next;
    char padding[32];
};

void *volatile globals[8];
static __thread void *volatile in_thread_local;
static sem_t ready;

static void require(int condition)
{
    if (!condition)
        abort();
}

static void *map(size_t size, int protection, int flags, int file)
{
    void *mapping = mmap(NULL, size, protection, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    require(mapping != MAP_FAILED);
    return mapping;
}

static pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, function, NULL) == 0);
    return thread;
}

static void lose(size_t size)
{
    globals[0] = malloc(size);
    globals[0] = NULL;
}

static struct link *make_link(struct link *next)
{
    struct link *link = calloc(1, sizeof *link);
    link->next = next;
    return link;
}

static void nothing(void)
{
}

/* A list of ten and a cycle of two. */
static void lists(void)
{
    struct link *list = NULL, *cycle = make_link(NULL);
    for (int i = 0; i < 10; i++)
        list = make_link(list);
    cycle->next = make_link(cycle);
}

static void roots(void)
{
    static const size_t sizes[] = {0, 1, 8, 100, 5000, 100000, 5000000};
    static char *volatile held[sizeof sizes / sizeof *sizes];
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        held[i] = malloc(sizes[i]);
        held[i] += sizes[i] / 2;
    }
    size_t *header = malloc(sizeof *header);
    globals[1] = header + 1; /* as new T[0] does */
    in_thread_local = malloc(10);
    pthread_key_t key;
    require(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, malloc(20)) == 0);
    for (int i = 0; i < 50000; i++)
        globals[2] = make_link(globals[2]);
}

static void mappings(void)
{
    size_t page = (size_t)getpagesize(), vast = (size_t)64 << 30;
    int writable = PROT_READ | PROT_WRITE;
    void **sparse = mmap(NULL, vast, writable, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sparse != MAP_FAILED)
        sparse[vast / sizeof *sparse / 2] = malloc(10);
    *(void **)map(page, writable, MAP_SHARED, -1) = malloc(20);

    int file = memfd_create("shrinks", 0);
    require(file >= 0 && ftruncate(file, (off_t)(2 * page)) == 0);
    *(void **)map(2 * page, writable, MAP_SHARED, file) = malloc(30);
    require(ftruncate(file, (off_t)page) == 0);

    void **protected[] = {map(page, writable, MAP_PRIVATE, -1), globals[1] = aligned_alloc(page, page)};
    for (size_t i = 0; i < 2; i++) {
        *protected[i] = malloc(40);
        require(mprotect(protected[i], page, PROT_NONE) == 0);
    }
}

static void scrub_stack(void)
{
    char area[STACK_SIZE];
    explicit_bzero(area, sizeof area);
}

/* One block is in a register that calls preserve, and nowhere else. */
static void *sleep_deaf(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    in_thread_local = malloc(10);
    void *volatile in_frame = malloc(20);
    void *in_register = malloc(30);
    scrub_stack();
    for (sem_post(&ready); pause() != 0;)
        __asm__ volatile("" : "+r"(in_register));
    return in_frame;
}

static void sleepers(void)
{
    for (int i = 0; i < THREADS; i++) {
        start(sleep_deaf);
        sem_wait(&ready);
    }
}

static void *churn(void *unused)
{
    void **table = calloc(2, sizeof *table);
    for (size_t round = 0; table; round++) {
        free(table[0]);
        table[0] = make_link(NULL);
        table = realloc(table, (size_t)16 << round % 19);
        if (round == 100)
            sem_post(&ready);
    }
    return NULL;
}

static void *end_at_once(void *unused)
{
    return NULL;
}

static void *spawn(void *unused)
{
    while (pthread_join(start(end_at_once), NULL) == 0)
        continue;
    return NULL;
}

static void busy(void)
{
    start(spawn);
    for (int i = 0; i < THREADS; i++) {
        start(churn);
        sem_wait(&ready);
    }
}

static void *lose_last_in_thread(void *unused)
{
    void *volatile stale = malloc(LAST_LEAK);
    return stale ? NULL : unused;
}

static void ended_thread(void)
{
    pthread_join(start(lose_last_in_thread), NULL);
    exit(0);
}

static void exit_holding_a_block(void)
{
    void *volatile in_frame = malloc(10);
    lose(LAST_LEAK);
    exit(in_frame == NULL);
}

static pthread_t main_thread;

static void *outlive_main(void *unused)
{
    pthread_join(main_thread, NULL);
    exit_holding_a_block();
    return NULL;
}

static void main_ends_first(void)
{
    main_thread = pthread_self();
    start(outlive_main);
    pthread_exit(NULL);
}

/* Stacks that the program switches between are scanned whole, so the leak is made on another. */
static void coroutine(void)
{
    static ucontext_t back, context;
    void *volatile in_frame = malloc(20);
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = calloc(1, STACK_SIZE), .ss_size = STACK_SIZE};
    makecontext(&context, ended_thread, 0);
    swapcontext(&back, &context);
    free(in_frame);
}

static int wake_pipe[2];

static void *poll_once(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0);
    require(epoll_ctl(poller, EPOLL_CTL_ADD, wake_pipe[0], &event) == 0);
    sem_post(&ready);
    int events = epoll_wait(poller, &event, 1, -1);
#ifdef __x86_64__
    require(events == 1);
#endif
    return malloc((size_t)events + 2);
}

/* Streams are flushed after the check, so this shows that the program can go on, with no call cut short. */
static ssize_t go_on(void *thread, const char *bytes, size_t size)
{
    void *block;
    require(write(wake_pipe[1], bytes, size) > 0 && pthread_join(*(pthread_t *)thread, &block) == 0);
    free(block);
    return (ssize_t)size;
}

static void undisturbed(void)
{
    static pthread_t thread;
    require(pipe(wake_pipe) == 0);
    thread = start(poll_once);
    sem_wait(&ready);
    fputc('x', fopencookie(&thread, "w", (cookie_io_functions_t){.write = go_on}));
}

/* As after a change of user, when /proc will not show a process its own memory. */
static void undumpable(void)
{
    enum { NOBODY = 65534 };
    globals[1] = malloc(100000);
    *(void **)globals[1] = malloc(10);
    require((getuid() != 0 || setuid(NOBODY) == 0) && prctl(PR_SET_DUMPABLE, 0) == 0);
}

static void await_child(int wanted)
{
    int status;
    require(wait(&status) > 0 && WIFEXITED(status) && (WEXITSTATUS(status) != 0) == wanted);
}

static void child_leaks(void)
{
    if (fork() == 0)
        return;
    await_child(1);
    _exit(23);
}

static void child_of_threads(void)
{
    sleepers();
    if (fork() == 0) {
        lose(CHILDS_LEAK);
        exit(0);
    }
    await_child(1);
}

/* Without detect_leaks nothing says which blocks the child inherited, so it cannot call any lost. */
static void child_of_threads_asks(void)
{
    sleepers();
    if (fork() == 0) {
        lose(CHILDS_LEAK);
        scrub_stack();
        _exit(mcheck_check_leaks() != -1);
    }
    await_child(0);
}

static void busy_and_untraceable(void)
{
    forbid_ptrace(SECCOMP_RET_ERRNO | EPERM);
    busy();
    sleepers();
    for (int i = 0; i < 10; i++)
        require(mcheck_check_leaks() == 0 && setgid(getgid()) == 0);
}

/* The child has not touched these pages, so they look absent to it. */
static void shared_with_child(void)
{
    enum { SIZE = 1 << 20 };
    int file = open("shared", O_RDWR | O_CREAT, 0600);
    require(file >= 0 && ftruncate(file, SIZE) == 0);
    void **tables[] = {map(SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, -1),
                       map(SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file)};
    for (size_t i = 0; i < 2; i++)
        tables[i][SIZE / sizeof(void *) / 2] = malloc(10);
    if (fork() == 0)
        exit(0);
    await_child(0);
}

static void no_descriptors(void)
{
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}) == 0);
}

static void close_streams(void)
{
    require(fclose(stdout) == 0 && fclose(stderr) == 0);
}

/* As GNU's utilities do. */
static void closes_at_exit(void)
{
    atexit(close_streams);
}

/* As a daemon does, whose parent waits for the end of its output. */
static void closes_early(void)
{
    int ends[2];
    char byte;
    require(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[1]) == 0);
    require(fclose(stderr) == 0 && read(ends[0], &byte, 1) == 0);
}

int main(int argc, char **argv)
{
#define SCENE(function)     \
    {                       \
#function, function \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(nothing),
                  SCENE(lists),
                  SCENE(roots),
                  SCENE(mappings),
                  SCENE(sleepers),
                  SCENE(busy),
                  SCENE(ended_thread),
                  SCENE(exit_holding_a_block),
                  SCENE(main_ends_first),
                  SCENE(coroutine),
                  SCENE(undisturbed),
                  SCENE(undumpable),
                  SCENE(child_leaks),
                  SCENE(child_of_threads),
                  SCENE(closes_at_exit),
                  SCENE(closes_early),
                  SCENE(shared_with_child),
                  SCENE(no_descriptors),
                  SCENE(child_of_threads_asks),
                  SCENE(busy_and_untraceable)};
    sem_init(&ready, 0, 0);
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            lose(LAST_LEAK);
            return 0;
        }
    }
    return 64;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
