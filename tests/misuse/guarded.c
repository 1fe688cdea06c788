/* Bad reads and writes that only a guard page sees.  usage: guarded SCENE */
#include "tests/correct/check.h"

#include <sys/mman.h>

/* NOLINTBEGIN(clang-analyzer-*): the errors are the point */
static int is(const char *scene, const char *name)
{
    return strcmp(scene, name) == 0;
}

int main(int count, char **words)
{
    const char *scene = words[1];
    /* The slip comes long after the process's first blocks. */
    for (int i = 0; i < 100000 && !is(scene, "first"); i++)
        free(malloc(16 + i % 200));
    volatile char *block = malloc(is(scene, "moved") || is(scene, "shrunk") ? 100000 : 32);
    if (is(scene, "junk")) {
        char *zeros = calloc(1, 40);
        block = realloc(memset((void *)block, 1, 32), 5000);
        return !(block[31] == 1 && block[32] & block[4999] & ((char *)malloc(3))[2] & 0x80 && !zeros[39]);
    }
    if (is(scene, "past")) {
        (void)block[32];
    } else if (is(scene, "called")) {
        free((void *)block);
        ((void (*)(void))block)();
    } else if (is(scene, "moved")) {
        CHECK(realloc((void *)block, 100001) != block, "it stayed");
        (void)block[0];
    } else if (is(scene, "shrunk")) {
        block = realloc((void *)block, 60000);
        (void)block[60000];
    } else if (is(scene, "trimmed")) {
        for (int i = 0; i < 300; i++)
            free(realloc(malloc(1 << 20), 1000000));
        block = realloc(malloc(61000), 60000);
        (void)block[60000];
    } else {
        if (is(scene, "locked") && mlockall(MCL_CURRENT | MCL_ONFAULT) != 0)
            mlock((void *)block, 32);
        free((void *)block);
        (void)block[0];
    }
    return 0;
}
/* NOLINTEND(clang-analyzer-*) */
