/* Misuse of a block that has a mapping of its own. */
#include "tests/correct/check.h"

#include <malloc.h>

/* NOLINTBEGIN(clang-analyzer-*): the errors are the point */
int main(int count, char **words)
{
    size_t size = strcmp(words[1], "evidence") == 0 ? 256 << 20 : 3000000;
    volatile char *block = malloc(size);
    if (strcmp(words[1], "grown") == 0)
        block = realloc((void *)block, size *= 3);
    if (strcmp(words[1], "evidence") == 0) {
        for (size_t at = 0; at <= size; at += 1024)
            block[at] = 1;
        free((void *)block);
        malloc_trim(0);
        rss_at_most(40, "after a damaged block was freed");
        return 0;
    }
    if (strncmp(words[1], "moved", 5) == 0) {
        /* The kernel may refuse to move the first one's pages, and it is then copied. */
        volatile char *old = NULL;
        for (int moves = 0; moves < 2 && block; moves += block != old)
            block = realloc((void *)(old = block), size *= 2);
        if (strcmp(words[1], "moved-freed") == 0)
            free((void *)old);
        return old[0] = 0;
    }
    long step = strcmp(words[1], "backwards") == 0 ? -1 : 1;
    for (long at = 0;; at += step)
        block[at] = 7;
}
/* NOLINTEND(clang-analyzer-*) */
