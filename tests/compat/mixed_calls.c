/* Passes blocks between the standard functions and, if they are defined, PRIVATE_MALLOC and PRIVATE_FREE.
 * With an argument it overflows a block. */
#include "tests/correct/check.h"

#include <malloc.h>

#ifdef PRIVATE_MALLOC
/* Only jemalloc has the second parameter. */
void *PRIVATE_MALLOC(size_t size, int flags);
void PRIVATE_FREE(void *block, int flags);
#else
#define PRIVATE_MALLOC(size, flags) malloc(size)
#define PRIVATE_FREE(block, flags) free(block)
#endif

int main(int argc, char **argv)
{
    exercise_heap();
    for (size_t size = 13; size < 1 << 22; size *= 5) {
        char *block = PRIVATE_MALLOC(size, 0);
        CHECK(block && malloc_usable_size(block) >= size, "the block is too small");
        memset(block, 1, size + (argc > 1));
        free(realloc(block, 2 * size));
        PRIVATE_FREE(calloc(1, size), 0);
        PRIVATE_FREE(memalign(256, size), 0);
        PRIVATE_FREE(strdup("from libc"), 0);
    }
    malloc_trim(0);
    return 0;
}
