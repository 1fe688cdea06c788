/* Blocks allocated before any constructor, with many keys and handlers already registered, stay usable until
 * exit. */
#include "tests/correct/check.h"

#include <malloc.h>

static char *small, *zeroed, *large;
static void *aligned;
static void nothing(void)
{
}

static void before_constructors(int argc, char **argv, char **envp)
{
    pthread_key_t key; /* past their static tables, libc allocates for each of these */
    for (int i = 0; i < 40; i++)
        CHECK(!pthread_key_create(&key, NULL), "no key");
    for (int i = 0; i < 100; i++)
        CHECK(!pthread_atfork(nothing, nothing, nothing), "no fork handler");
    for (int i = 0; i < 100; i++)
        CHECK(!atexit(nothing), "no exit handler");
    small = malloc(20);
    zeroed = calloc(100, 10);
    large = malloc(4 << 20);
    CHECK(small && zeroed && large && !posix_memalign(&aligned, 4096, 100), "early allocation failed");
    strcpy(small, "from the start");
    memset(large, 7, 4 << 20);
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(int, char **,
                                                                            char **) = before_constructors;

__attribute__((destructor)) static void after_main(void)
{
    CHECK(large[(4 << 20) - 1] == 7, "early large block changed");
    free(large);
    free(aligned);
    free(malloc(100));
}

int main(void)
{
    CHECK(malloc_usable_size(small) >= 20, "early block has no usable size");
    CHECK((size_t)aligned % 4096 == 0, "early block is misaligned");
    for (int i = 0; i < 1000; i++)
        CHECK(!zeroed[i], "early calloc is not zero");
    small = realloc(small, 50000);
    CHECK(small && !strcmp(small, "from the start"), "realloc lost an early block's contents");
    free(small);
    free(zeroed);
    return 0;
}
