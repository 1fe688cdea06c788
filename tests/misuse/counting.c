/* Stands in front of libmcheck, and so sees any allocation that it, libunwind or libc makes during a report.
 * It exits with the number of them. */
/* NOLINTBEGIN(clang-analyzer-*,bugprone-*): the errors are the point */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static int allocations;

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    allocations++;
    return __libc_realloc(block, size);
}

void *memalign(size_t alignment, size_t size)
{
    allocations++;
    return __libc_memalign(alignment, size);
}

int main(void)
{
    char *blocks[3] = {malloc(10), malloc(200), malloc(100000000)};
    free(strdup("libc's own calls are seen"));
    if (allocations != 4)
        return 100;
    allocations = 0;
    blocks[0][10] = blocks[1][-1] = 0;
    for (int i = 0; i < 3; i++)
        free(blocks[i]);
    free(blocks[0]);
    blocks[2][0] = 0;
    _exit(allocations);
}
/* NOLINTEND(clang-analyzer-*,bugprone-*) */
