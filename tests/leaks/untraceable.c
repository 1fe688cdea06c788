/* A threaded program that may not be traced, and loses one block of 777 bytes.  Its threads hold blocks, and
 * abort if a call of theirs is cut short.  usage: untraceable OBSTACLE */
/* NOLINTBEGIN(clang-analyzer-unix.Malloc): losing a block is the point */
#include "tests/leaks/sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum way { IN_PAUSE, IN_SLEEP, IN_POLL, IN_EPOLL, IN_READ, IN_MALLOC, WAYS };
enum { NOBODY = 65534 };

void *volatile sink;
static sem_t ready;
static int wake_pipe[2];
static pthread_t threads[WAYS];
static pid_t ids[WAYS];

static void require(int condition)
{
    if (!condition)
        abort();
}

static void scrub_stack(void)
{
    char area[32 << 10];
    explicit_bzero(area, sizeof area);
}

static void *hold_and_wait(void *argument)
{
    enum way way = (enum way)(size_t)argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0);
    require(epoll_ctl(poller, EPOLL_CTL_ADD, wake_pipe[0], &event) == 0);
    void *volatile in_frame = malloc(20);
    void *in_register = malloc(30);
    scrub_stack();
    ids[way] = (pid_t)syscall(SYS_gettid);
    sem_post(&ready);
    if (way == IN_MALLOC)
        for (;;)
            free(malloc(100));
    char byte;
    require(way == IN_PAUSE   ? pause() == 0
            : way == IN_SLEEP ? sleep(1000) == 0
            : way == IN_POLL  ? poll(&(struct pollfd){wake_pipe[0], POLLIN, 0}, 1, -1) == 1
            : way == IN_EPOLL ? epoll_wait(poller, &event, 1, -1) == 1
                              : read(wake_pipe[0], &byte, 1) == 1);
    free(in_register);
    free(in_frame);
    return NULL;
}

static void await_sleep(pid_t thread)
{
    char path[64], line[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    while (!strstr(line, ") S ")) {
        int file = open(path, O_RDONLY);
        require(read(file, line, sizeof line - 1) > 0 && close(file) == 0);
        usleep(1000);
    }
}

/* Streams are flushed after the check, so this shows that the threads go on. */
static ssize_t go_on(void *unused, const char *bytes, size_t size)
{
    require(write(wake_pipe[1], "ab", 2) == 2);
    for (enum way way = IN_POLL; way <= IN_READ; way++)
        require(pthread_join(threads[way], NULL) == 0);
    return (ssize_t)size;
}

static void lose(void)
{
    sink = malloc(777);
    sink = NULL;
}

int main(int argc, char **argv)
{
    require(argc == 2 && pipe(wake_pipe) == 0 && sem_init(&ready, 0, 0) == 0);
    if (strcmp(argv[1], "refusing_filter") == 0)
        forbid_ptrace(SECCOMP_RET_ERRNO | EPERM);
    if (strcmp(argv[1], "killing_filter") == 0)
        forbid_ptrace(SECCOMP_RET_KILL_PROCESS);
    if (strcmp(argv[1], "change_of_user") == 0)
        require((getuid() != 0 || setuid(NOBODY) == 0) && prctl(PR_SET_DUMPABLE, 0) == 0);
    else
        fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = go_on}));

    for (enum way way = 0; way < WAYS; way++) {
        require(pthread_create(&threads[way], NULL, hold_and_wait, (void *)(size_t)way) == 0);
        sem_wait(&ready);
        if (way != IN_MALLOC)
            await_sleep(ids[way]);
    }
    lose();
    return 0;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
