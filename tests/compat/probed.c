/* Does everything that has a probe, ending with an overflow. */
#include "tests/correct/check.h"

#include <malloc.h>

static void *use_heap(void *unused)
{
    exercise_heap();
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 2; i++)
        pthread_join(start_thread(use_heap, NULL), NULL);
    malloc_trim(0);
    CHECK(!malloc((size_t)1 << 46), "an impossible size gave a block");
    char *block = malloc(13);
    block[12 + argc] = 0;
    free(block);
    return 0;
}
