/* A program that defines malloc itself, so that no preloaded one is used. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static max_align_t pool[1 << 16];
static size_t used;

void *malloc(size_t size)
{
    void *block = &pool[used];
    used += size / sizeof *pool + 1;
    return block;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
    return old ? memmove(malloc(size), old, size) : malloc(size);
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    return 0;
}
