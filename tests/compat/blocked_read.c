/* Reads freed blocks with every signal blocked: in a new thread, or with an argument in a handler. */
#include "tests/correct/check.h"

#include <signal.h>

static void read_freed_blocks(int unused)
{
    for (int i = 0; i < 1000; i++) {
        char *volatile block = malloc(100);
        free(block);
        (void)*(volatile char *)block; /* NOLINT(clang-analyzer-unix.Malloc) */
    }
}

static void *worker(void *unused)
{
    read_freed_blocks(0);
    return NULL;
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_handler = read_freed_blocks};
    sigfillset(&action.sa_mask);
    if (argc > 1)
        return sigaction(SIGUSR1, &action, NULL) || raise(SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &action.sa_mask, NULL);
    return pthread_join(start_thread(worker, NULL), NULL);
}
