/* Thousands of short threads that use the heap in their last destructor round leave no memory behind. */
#include "tests/correct/check.h"

static pthread_key_t key;
static char *parting_gift;

static void use_heap(void)
{
    void *p[24];
    for (int i = 0; i < 24; i++) {
        CHECK((p[i] = malloc(16 + i * 200)), "malloc failed in an exiting thread");
        memset(p[i], 1, 16 + i * 200);
    }
    for (int i = 0; i < 24; i++)
        free(p[i]);
}

static void destructor(void *round)
{
    if ((long)round < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(key, (char *)round + 1);
        return;
    }
    use_heap();
    parting_gift = strdup("still here");
}

static void *worker(void *kind)
{
    if ((long)kind == 1)
        use_heap(); /* the other kinds first allocate while exiting */
    if ((long)kind == 2)
        strerror(123456); /* libc frees this text after all destructors */
    pthread_setspecific(key, (void *)1);
    return NULL;
}

int main(void)
{
    use_heap();
    CHECK(!pthread_key_create(&key, destructor), "no key");
    for (long i = 0; i < 4500; i++) {
        pthread_t t;
        CHECK(!pthread_create(&t, NULL, worker, (void *)(i % 3)) && !pthread_join(t, NULL),
              "thread %ld failed", i);
        CHECK(parting_gift && !strcmp(parting_gift, "still here"), "a finished thread's block changed");
        free(parting_gift);
        parting_gift = NULL;
        if (i % 100 == 99)
            rss_at_most(48, "after short threads");
    }
    return 0;
}
