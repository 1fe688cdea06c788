/* A thousand sleeping threads that have freed everything do not each keep a large private cache. */
#include "tests/correct/check.h"

#include <semaphore.h>

enum { THREADS = 1000, BLOCKS = 96 };
static sem_t finished, wake;

static void *worker(void *arg)
{
    void *p[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        size_t n = (size_t)24 << i % 11; /* about 400 KiB per thread */
        CHECK((p[i] = malloc(n)), "malloc failed");
        memset(p[i], 1, n);
    }
    for (int i = 0; i < BLOCKS; i++)
        free(p[i]);
    sem_post(&finished);
    sem_wait(&wake);
    return arg;
}

int main(void)
{
    static pthread_t t[THREADS];
    pthread_attr_t attr;
    sem_init(&finished, 0, 0);
    sem_init(&wake, 0, 0);
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 256 << 10);
    for (int i = 0; i < THREADS; i++) {
        CHECK(!pthread_create(&t[i], &attr, worker, NULL), "cannot start thread %d", i);
        sem_wait(&finished);
        if (i % 50 == 49)
            rss_at_most(128, "with idle threads");
    }
    for (int i = 0; i < THREADS; i++)
        sem_post(&wake);
    for (int i = 0; i < THREADS; i++)
        pthread_join(t[i], NULL);
    return 0;
}
