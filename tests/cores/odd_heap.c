/* A healthy heap that the program has disturbed in ways that are its right, at places that SEED picks. Prints
 * how many of its blocks are live, and dumps core.  usage: odd_heap break|hide SEED */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BLOCKS = 3000, PAGE = 4096, DISTURBANCES = 4 };

void *kept[BLOCKS];

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

static char *page_of(void *address)
{
    return (char *)((uintptr_t)address & -(uintptr_t)getpagesize());
}

/* Takes memory from the break, and fills it with text, or with numbers that pass for the sizes of chunks. */
static void move_break(void)
{
    size_t size = 1 + below(3 * PAGE);
    char *start = sbrk((intptr_t)size);
    if (start == (void *)-1)
        return;
    memset(start, 'y', size);
    uint64_t number = below(2) ? 0x21 + 16 * below(4) : 0;
    for (size_t at = -(uintptr_t)start % sizeof number; number && at + sizeof number <= size;
         at += sizeof number)
        memcpy(start + at, &number, sizeof number);
}

static void block_break(void)
{
    char *wall = page_of(sbrk(0)) + (2 + below(100)) * (size_t)getpagesize();
    (void)mmap(wall, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int hides = strcmp(argv[1], "hide") == 0, live = BLOCKS;
    srandom((unsigned)atoi(argv[2]));
    size_t wall_at = below(BLOCKS * 3 / 2);
    for (size_t i = 0; i < BLOCKS; i++) {
        size_t size = 1 + below(below(2) ? 100 : 2000);
        kept[i] = memset(malloc(size), 1, size);
        if (!hides && i < wall_at && below(BLOCKS / DISTURBANCES) == 0)
            move_break();
        if (!hides && i == wall_at)
            block_break();
    }
    for (int i = 0; hides && i < DISTURBANCES; i++)
        if (madvise(page_of(kept[i == 0 && below(4) == 0 ? 0 : below(BLOCKS)]), PAGE * (1 + below(3)),
                    MADV_DONTDUMP))
            break;
    for (int i = 0; i < BLOCKS / 2; i++) {
        void **block = &kept[below(BLOCKS)];
        live -= *block != NULL;
        free(*block);
        *block = NULL;
    }
    char line[20];
    if (write(STDOUT_FILENO, line, (size_t)snprintf(line, sizeof line, "%d\n", live)) > 0)
        abort();
    return 2;
}
