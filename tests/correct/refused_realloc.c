/* A realloc that the kernel refuses leaves the block, and other threads' mappings, alone. */
#include "tests/correct/check.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { SIZE = 4 << 20 };

static void *map_and_write(void *unused)
{
    for (;;) {
        volatile char *own = mmap(NULL, 2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int page = 0; page < 8; page++)
            own[page * getpagesize()] = 1;
        munmap((void *)own, 2 * SIZE);
    }
}

int main(void)
{
    struct sysinfo machine;
    sysinfo(&machine);
    size_t too_much = 4 * (machine.totalram + machine.totalswap) * machine.mem_unit;
    char *block = memset(malloc(SIZE), 7, SIZE);
    start_thread(map_and_write, NULL);
    for (int i = 0; i < 4000; i++) {
        char *granted = realloc(block, too_much);
        if (granted) {
            free(granted);
            fputs("skipped: the kernel overcommits without limit\n", stderr);
            return 0;
        }
    }
    CHECK(block[0] == 7 && block[SIZE - 1] == 7, "the block changed");
    free(block);
    return 0;
}
