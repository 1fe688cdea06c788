/* The heap of the stored sample core: a known number of blocks of every kind of span, one overflow that the
 * library has reported, and one write after free that it has not seen. */
#include <stdlib.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the damage is on purpose. */

enum { SMALL_BLOCKS = 300, FREED_BLOCKS = 100, SMALL = 21, LARGE = 300000, MAPPED = 40 << 20, ODD = 13 };

char *small[SMALL_BLOCKS], *large, *mapped;

int main(void)
{
    volatile size_t odd = ODD;
    for (int i = 0; i < SMALL_BLOCKS; i++)
        small[i] = malloc(SMALL);
    large = malloc(LARGE);
    mapped = malloc(MAPPED);
    char *overflowed = malloc(odd);
    for (int i = 0; i < FREED_BLOCKS; i++)
        free(small[i]);
    small[FREED_BLOCKS - 1][0] = 'x';
    overflowed[odd] = '\0';
    free(overflowed);
    return 0;
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
