/* A plugin passes blocks between the standard functions and the PRIVATE ones of its host's allocator.  With
 * an argument it also frees a block twice. */
#include "tests/correct/check.h"

#include <malloc.h>

#ifdef PLUGIN
/* Only jemalloc has the flags. */
void *PRIVATE_MALLOC(size_t size, int flags);
void *PRIVATE_REALLOC(void *block, size_t size, int flags);
size_t PRIVATE_SIZE(void *block, int flags);
void PRIVATE_FREE(void *block, int flags);

void mix(int twice)
{
    for (size_t size = 13; size < 1 << 23; size *= 5) {
        char *theirs = PRIVATE_MALLOC(size, 0), *ours = memset(malloc(size), 7, size);
        CHECK(malloc_usable_size(theirs) >= size && PRIVATE_SIZE(ours, 0) >= size, "a block is too small");
        free(realloc(theirs, 2 * size));
        ours = PRIVATE_REALLOC(ours, 2 * size, 0);
        CHECK(ours[0] == 7 && ours[size - 1] == 7, "the contents were lost");
        PRIVATE_FREE(ours, 0);
        PRIVATE_FREE(calloc(1, size), 0);
    }
    char *block = malloc(9);
    PRIVATE_FREE(block, 0);
    if (twice)
        PRIVATE_FREE(block, 0);
}
#else
int main(int count, char **words)
{
    void (*mix)(int) = dlsym(dlopen("./plugin.so", RTLD_NOW), "mix");
    mix(count > 1);
    return 0;
}
#endif
