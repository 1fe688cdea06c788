/* Where the fast level puts blocks, and which of their pages it keeps.  The argument names one promise. */
#include "tests/correct/check.h"

#include <malloc.h>
#include <sys/mman.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static char *filled(size_t size)
{
    char *block = malloc(size);
    CHECK(block, "malloc(%zu) failed", size);
    return memset(block, 1, size);
}

static size_t resident_bytes(uintptr_t address, size_t size)
{
    static unsigned char pages[4 * KIB];
    size_t page = getpagesize(), count = 0;
    CHECK(mincore((void *)(address - address % page), size, pages) == 0, "mincore failed");
    for (size_t i = 0; i < size / page; i++)
        count += pages[i] & 1;
    return count * page;
}

static void quarantine(void)
{
    enum { LONGEST_WAIT = 8, ROUNDS = 40 };
    for (size_t size = 1; size < 8 * MIB; size += size / 3 + 1) {
        uintptr_t freed[ROUNDS];
        int wait = size < KIB ? LONGEST_WAIT : 1;
        for (int round = 0; round < ROUNDS; round++) {
            char *block = malloc(size);
            freed[round] = (uintptr_t)block;
            free(block);
            for (int age = 1; age <= wait && age <= round; age++)
                CHECK(freed[round - age] != freed[round], "%zu bytes came back after %d frees", size, age);
        }
    }
}

static void growth(void)
{
    char *block = filled(300 * KIB);
    uintptr_t first = (uintptr_t)block;
    for (size_t size = 600 * KIB; size < 2 * MIB; size += 600 * KIB) {
        block = realloc(block, size);
        CHECK((uintptr_t)block == first, "it moved on the way to %zu bytes", size);
        CHECK(block[300 * KIB - 1] == 1 && malloc_usable_size(block) == size, "it changed");
        memset(block, 1, size);
    }
    char *neighbour = filled(300 * KIB);
    CHECK(neighbour > block + 1800 * KIB || neighbour + 300 * KIB < block, "another block overlaps it");
    free(block);
    free(neighbour);
}

static void borrowing(void)
{
    enum { SMALL = 24 << 10, LARGE = 16 };
    static char *blocks[SMALL];
    for (int i = 0; i < SMALL; i++)
        blocks[i] = filled(1000);
    uintptr_t low = (uintptr_t)blocks[0], high = (uintptr_t)blocks[SMALL - 1];
    for (int i = 0; i < SMALL; i++)
        free(blocks[i]);
    for (int i = 0; i < LARGE; i++) {
        blocks[i] = filled(MIB);
        CHECK((uintptr_t)blocks[i] > low - MIB && (uintptr_t)blocks[i] < high, "block %d is in new memory",
              i);
    }
}

static void hollowing(void)
{
    enum { SMALL = 4 << 10 };
    static char *kept[SMALL];
    for (size_t size = MIB; size <= 4 * MIB; size *= 4) {
        char *block = filled(size);
        uintptr_t freed = (uintptr_t)block;
        free(block);
        for (int i = 0; i < SMALL; i++)
            kept[i] = filled(1000);
        CHECK(kept[0] && resident_bytes(freed, size) <= size / 8, "a freed block of %zu bytes is resident",
              size);
    }
}

/* Each round's heaps lie 3 GiB from the last, so only the first are in the page map's home range. */
static void distance(void)
{
    enum { ROUNDS = 3, BLOCKS = 70 };
    static char *blocks[ROUNDS * BLOCKS];
    for (int i = 0; i < ROUNDS * BLOCKS; i++) {
        if (i % BLOCKS == 0 && i > 0)
            CHECK(mmap(NULL, 3072 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
                  "no room");
        blocks[i] = malloc(MIB + i);
    }
    for (int i = 0; i < ROUNDS * BLOCKS; i++) {
        CHECK(malloc_usable_size(blocks[i]) == MIB + i, "block %d is not found", i);
        free(blocks[i]);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*check)(void);
    } promises[] = {{"quarantine", quarantine},
                    {"growth", growth},
                    {"borrowing", borrowing},
                    {"hollowing", hollowing},
                    {"distance", distance}};
    for (size_t i = 0; i < sizeof promises / sizeof *promises; i++) {
        if (strcmp(argv[1], promises[i].name) == 0) {
            promises[i].check();
            return 0;
        }
    }
    return 64;
}
