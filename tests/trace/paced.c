/* Allocates in steps, one for each letter on its input, and answers each with a line. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

enum { BLOCKS = 1000, PAUSE_NANOSECONDS = 100 * 1000 * 1000 };

static void *early_blocks[BLOCKS], *late_blocks[BLOCKS];

static SITE void early(void)
{
    for (int i = 0; i < BLOCKS; i++)
        early_blocks[i] = malloc(100);
}

static SITE void late(void)
{
    for (int i = 0; i < BLOCKS; i++)
        if (posix_memalign(&late_blocks[i], 64, 300) != 0)
            abort();
}

static void release(void **blocks)
{
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

/* One thread allocates and another frees, so that they fill their chunks at different rates. */
static void *pass_blocks(void *channel)
{
    for (size_t size = 0;; size = (size + 16) % 1024) {
        void *block = malloc(size);
        char answer;
        if (write(*(int *)channel, &block, sizeof block) < 0 || read(*(int *)channel, &answer, 1) < 0)
            abort();
    }
}

static void *free_blocks(void *channel)
{
    for (void *block; read(*(int *)channel, &block, sizeof block) > 0;) {
        free(block);
        if (write(*(int *)channel, "", 1) < 0)
            abort();
    }
    return NULL;
}

static void start_exchange(void)
{
    static int ends[2];
    pthread_t thread;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0 ||
        pthread_create(&thread, NULL, pass_blocks, &ends[0]) != 0 ||
        pthread_create(&thread, NULL, free_blocks, &ends[1]) != 0)
        abort();
}

static void *take_step(void *letter)
{
    switch (*(char *)letter) {
    case 'e':
        early();
        break;
    case 'E':
        release(early_blocks);
        break;
    case 'l':
        late();
        break;
    case 'L':
        release(late_blocks);
        break;
    case 'x':
        start_exchange();
        break;
    default:
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    return NULL;
}

/* With an argument, each step has a thread of its own. */
int main(int argc, char **argv)
{
    for (char letter; read(STDIN_FILENO, &letter, 1) == 1;) {
        pthread_t thread;
        if (argc == 1)
            take_step(&letter);
        else if (pthread_create(&thread, NULL, take_step, &letter) != 0 || pthread_join(thread, NULL) != 0)
            abort();
        if (write(STDOUT_FILENO, "\n", 1) != 1)
            abort();
    }
    return EXIT_SUCCESS;
}
