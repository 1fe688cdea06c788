/* usage: sampled MICROSECONDS
 * Allocates, with a pause of that length now and then, and lists the blocks that end where a page does. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCKS = 5000, PAUSE_EVERY = 500, SIZE = 16, SMALLEST_PAGE = 4096 };

static char *volatile blocks[BLOCKS];

int main(int count, char **words)
{
    useconds_t pause = count > 1 ? (useconds_t)strtoul(words[1], NULL, 0) : 0;
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(SIZE);
        if (i % PAUSE_EVERY == 0)
            usleep(pause);
    }
    for (int i = 0; i < BLOCKS; i++)
        if (((uintptr_t)blocks[i] + SIZE) % SMALLEST_PAGE == 0)
            printf("%d\n", i);
    return 0;
}
