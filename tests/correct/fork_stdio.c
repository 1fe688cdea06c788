/* A fork does not deadlock against one thread in fflush(NULL) and another that allocates inside getdelim.
 *   forker : allocator locks (atfork prepare) -> stdio list lock (inside fork)
 *   flusher: stdio list lock -> each FILE's lock
 *   reader : FILE lock -> allocator lock (getdelim grows its buffer) */
#include "tests/correct/check.h"

#include <stdatomic.h>

enum { LINE = 300000, FORKS = 150 }; /* a line is long enough to get past per-thread caches */

static atomic_int stop;
static char text[LINE];

static void *reader(void *file)
{
    while (!stop) {
        char *line = NULL;
        size_t capacity = 0;
        rewind(file);
        CHECK(getdelim(&line, &capacity, '\n', file) == LINE, "getdelim failed");
        free(line);
    }
    return NULL;
}

static void *flush_once(void *unused)
{
    fflush(NULL);
    return NULL;
}

static void *flusher(void *unused)
{
    while (!stop) {
        flush_once(NULL);
        usleep(20);
    }
    return NULL;
}

/* The child must be able to allocate, and to use stdio from two threads. */
static void in_child(void)
{
    free(malloc(LINE));
    fflush(NULL);
    _exit(pthread_join(start_thread(flush_once, NULL), NULL));
}

int main(void)
{
    /* A single-threaded fork takes a different path in glibc. */
    CHECK(status_of_calling(in_child) == 0, "the first child failed");
    memset(text, 'x', LINE - 1);
    text[LINE - 1] = '\n';
    FILE *file = fmemopen(text, LINE, "r");
    CHECK(file, "no stream");
    pthread_t reading = start_thread(reader, file), flushing = start_thread(flusher, NULL);
    for (int i = 0; i < FORKS; i++)
        CHECK(status_of_calling(in_child) == 0, "child %d failed", i);
    stop = 1;
    return pthread_join(reading, NULL) || pthread_join(flushing, NULL) || fclose(file);
}
