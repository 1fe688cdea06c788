/* malloc_stats is no cancellation point. */
#include "tests/correct/check.h"

#include <malloc.h>

static void *print_statistics(void *unused)
{
    pthread_cancel(pthread_self());
    malloc_stats();
    return NULL;
}

int main(void)
{
    void *result;
    CHECK(!pthread_join(start_thread(print_statistics, NULL), &result) && !result,
          "the thread was cancelled");
    return 0;
}
