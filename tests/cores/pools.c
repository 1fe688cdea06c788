/* Grows in one way, and prints a line and waits for one before and after.  usage: pools
 * global|table|file|holes|trimmed|shared */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POOLS = 16, POOL = 1 << 20, PIECE = 4000, PIECES = POOLS * POOL / PIECE };

void *pools[POOLS], *pieces[PIECES], **table;
void **near_root, **far_root;

static void meet(void)
{
    printf("%p\n", (void *)table);
    fflush(stdout);
    if (getchar() == EOF)
        exit(0);
}

static void map_pools(void **list)
{
    for (int i = 0; i < POOLS; i++)
        list[i] =
            memset(mmap(NULL, POOL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, POOL);
}

static void read_file(void)
{
    int file = open("data", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, POOLS * POOL) != 0 ||
        mmap(NULL, POOLS * POOL, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0) == MAP_FAILED)
        exit(2);
}

static void leave_holes(int trims)
{
    for (int i = 0; i < PIECES; i++)
        pieces[i] = memset(malloc(PIECE), 1, PIECE);
    for (int i = 0; i < PIECES; i++)
        if (i % 100 != 0 && i != PIECES - 1)
            free(pieces[i]);
    if (trims)
        malloc_trim(0);
}

static void **point_to(void *block)
{
    void **link = calloc(1, sizeof *link);
    *link = block;
    return link;
}

/* Two globals lead to one large block, by one link and by two. */
static void share(void)
{
    void *data = calloc(1, POOL);
    far_root = point_to(point_to(data));
    near_root = point_to(data);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    table = calloc(POOLS, sizeof *table);
    meet();
    if (strcmp(way, "file") == 0)
        read_file();
    else if (strcmp(way, "holes") == 0 || strcmp(way, "trimmed") == 0)
        leave_holes(strcmp(way, "trimmed") == 0);
    else if (strcmp(way, "shared") == 0)
        share();
    else
        map_pools(strcmp(way, "table") == 0 ? table : pools);
    meet();
    return 0;
}
