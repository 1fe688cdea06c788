/* Dies with a small heap that has a little of everything.  With an argument, it first overflows a block. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCKS = 30, STACK_SIZE = 64 << 10, MAPPED_SIZE = 200 << 10 };

void *lists[2][BLOCKS], *mapped;
static pthread_barrier_t filled;

static void fill(void **blocks)
{
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = calloc(1, i < 20 ? 24 : i < 26 ? 200 : 1100);
        *(void **)blocks[i] = i ? blocks[i - 1] : strdup("some text");
    }
    for (int i = 1; i < BLOCKS - 1; i += i < 12 ? 1 : 2)
        free(blocks[i]);
    memset(blocks, 0, BLOCKS / 2 * sizeof *blocks);
}

static void *fill_and_rest(void *blocks)
{
    fill(blocks);
    pthread_barrier_wait(&filled);
    pause();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&filled, NULL, 2);
    pthread_create(&thread, &attributes, fill_and_rest, lists[1]);
    pthread_barrier_wait(&filled);
    fill(lists[0]);
    mapped = memalign(256, MAPPED_SIZE);
    if (argc > 1) {
        memset(lists[0][20], 'A', 208);
        free(lists[0][20]);
    }
    abort();
}
