/* Large buffers that are touched only here and there take little memory, whatever buffers came before them.
 */
#include "tests/correct/check.h"

enum { MIB = 1 << 20, BUFFERS = 12, COPIED = 80, HEIRS = 6 };

static char *touch_sparsely(char *buffer, size_t mib)
{
    CHECK(buffer, "no memory");
    for (size_t at = 0; at < mib; at++)
        ((volatile char *)buffer)[at * MIB] = 1;
    return buffer;
}

/* Where the system is set so, no allocator can keep a sparse buffer small. */
static int all_memory_is_huge(void)
{
    char line[64] = "";
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "r");
    if (file && !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return strstr(line, "[always]") != NULL;
}

int main(void)
{
    if (all_memory_is_huge())
        return 0;
    static char *kept[2 * BUFFERS], *heirs[HEIRS];
    for (int i = 0; i < BUFFERS; i++) {
        free(touch_sparsely(malloc(8 * MIB), 1));
        kept[i] = touch_sparsely(malloc(24 * MIB), 24);
        kept[BUFFERS + i] = touch_sparsely(realloc(touch_sparsely(malloc(8 * MIB), 1), 24 * MIB), 24);
    }
    rss_at_most(32, "with sparse buffers");

    /* These are too small for mappings of their own, so realloc copies them. */
    static char *copied[COPIED];
    for (int i = 0; i < COPIED; i++)
        copied[i] = touch_sparsely(realloc(touch_sparsely(malloc(MIB), 1), 4 * MIB), 4);
    rss_at_most(64, "with sparse buffers that were copied");
    for (int i = 0; i < COPIED; i++)
        free(copied[i]);

    /* Each of these may inherit the mapping of a filled one, but no more. */
    for (int i = 0; i < HEIRS; i++) {
        char *first = memset(malloc(8 * MIB), 1, 8 * MIB), *second = memset(malloc(8 * MIB), 1, 8 * MIB);
        free(touch_sparsely(first, 1));
        free(touch_sparsely(second, 1));
        heirs[i] = touch_sparsely(malloc(30 * MIB), 1);
    }
    rss_at_most(32 + HEIRS * 8, "with the heirs of filled buffers");
    for (int i = 0; i < HEIRS; i++)
        free(heirs[i]);

    /* A buffer that was filled as it grew, and then leaps. */
    char *table = NULL;
    for (size_t mib = 3; mib <= 12; mib *= 2)
        table = memset(realloc(table, mib * MIB), 1, mib * MIB);
    table = touch_sparsely(realloc(table, 400 * MIB), 400);
    rss_at_most(64, "after a leap");
    free(table);
    for (int i = 0; i < 2 * BUFFERS; i++)
        free(kept[i]);
    return 0;
}
