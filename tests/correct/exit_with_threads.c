/* A process can exit, or its first thread end, while other threads are in the middle of allocating. */
#include "tests/correct/check.h"

static void *churn(void *unused)
{
    for (size_t i = 0;; i++)
        free(realloc(malloc(i % 3000), 1 + i * 37 % 70000));
}

static void exit_meanwhile(void)
{
    for (int i = 0; i < 3; i++)
        start_thread(churn, NULL);
    usleep(3000);
}

static void *outlive(void *first)
{
    pthread_join((pthread_t)first, NULL);
    exercise_heap();
    exit_meanwhile();
    exit(0);
}

static void end_first_thread(void)
{
    start_thread(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

int main(void)
{
    for (int i = 0; i < 6; i++)
        CHECK(status_of_calling(i % 2 ? exit_meanwhile : end_first_thread) == 0, "exit %d failed", i);
    return 0;
}
