/* Tens of thousands of large live blocks leave room in the kernel's mapping table for the program itself. */
#include "tests/correct/check.h"

#include <sys/mman.h>

enum { BLOCKS = 36000, SIZE = 136 << 10 }; /* two mappings each would pass the usual limit of 65530 */
static char *block[BLOCKS];
static void *nothing(void *arg)
{
    return arg;
}

static void program_can_still_map(const char *when)
{
    size_t page = getpagesize();
    pthread_t t;
    char *area = mmap(NULL, 2000 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED, "mmap failed %s", when);
    for (int i = 0; i < 2000; i += 2)
        CHECK(!mprotect(area + i * page, page, PROT_READ), "out of mappings %s", when);
    CHECK(!pthread_create(&t, NULL, nothing, NULL) && !pthread_join(t, NULL), "no thread %s", when);
    munmap(area, 2000 * page);
}

int main(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        CHECK((block[i] = malloc(SIZE)), "malloc failed with %d blocks live", i);
        block[i][0] = (char)i;
        if (i % 500 == 0)
            rss_at_most(600, "with one page used per block");
    }
    program_can_still_map("with all blocks live");
    for (int first = 0; first < 2; first++) {
        for (int i = first; i < BLOCKS; i += 2) {
            CHECK(block[i][0] == (char)i, "block %d changed", i);
            free(block[i]);
            if (i % 1000 == first)
                rss_at_most(600, "while freeing");
        }
        program_can_still_map(first ? "after freeing all" : "after freeing every other block");
    }
    return 0;
}
