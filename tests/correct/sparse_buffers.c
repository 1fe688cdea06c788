/* Large buffers that are touched only here and there take little memory, whatever buffers came before them.
 */
#include "tests/correct/check.h"

enum { MIB = 1 << 20, BUFFERS = 12 };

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
    static char *kept[2 * BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
        free(touch_sparsely(malloc(8 * MIB), 1));
        kept[i] = touch_sparsely(malloc(24 * MIB), 24);
        kept[BUFFERS + i] = touch_sparsely(realloc(touch_sparsely(malloc(8 * MIB), 1), 24 * MIB), 24);
    }
    rss_at_most(32, "with sparse buffers");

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
