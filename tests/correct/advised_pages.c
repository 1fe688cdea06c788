/* Advice and protection that the program gave a large block end when it is freed, as they do under glibc. */
#include "tests/correct/check.h"

#include <sys/mman.h>

static size_t size;
static int advice;

static char *first_page_of(char *block)
{
    return block + (-(uintptr_t)block & (getpagesize() - 1));
}

static void use_new_blocks(void)
{
    char *blocks[4];
    for (int i = 0; i < 4; i++)
        blocks[i] = memset(malloc(size), 7, size);
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 4; i++)
            CHECK(blocks[i][size / 2] == 7, "advice %d outlived a block of %zu bytes", advice, size);
        _exit(0);
    }
    CHECK(status_of(child) == 0, "a child cannot read a new block of %zu bytes", size);
}

static void advise_and_free(void)
{
    char *blocks[2] = {malloc(size), malloc(size)};
    for (int i = 0; i < 2; i++)
        madvise(first_page_of(blocks[i]), size - 2 * getpagesize(), advice);
    free(blocks[0]);
    free(blocks[1]);
    use_new_blocks();
}

/* A length is rounded up to whole pages, and so covers more than the block. */
static void protect_and_free(void)
{
    char *blocks[] = {valloc(size + 1), valloc(size), valloc(size + 1), valloc(size + 1)};
    CHECK(!mprotect(blocks[0], size + 1, PROT_NONE) && !mprotect(blocks[1], 1, PROT_NONE) &&
              !mprotect(blocks[2], size + 1, PROT_READ) && !madvise(blocks[3], size + 1, MADV_DONTNEED),
          "the kernel refused");
    CHECK(!mprotect(valloc(size + 1), size + 1, PROT_NONE), "the kernel refused"); /* live at exit */
    for (int i = 0; i < 4; i++)
        free(blocks[i]);
    use_new_blocks();
}

int main(void)
{
    static const size_t sizes[] = {192 << 10, 1 << 20, 4 << 20};
    for (int i = 0; i < 3; i++) {
        size = sizes[i];
        advice = MADV_DONTFORK;
        CHECK(status_of_calling(advise_and_free) == 0, "MADV_DONTFORK, %zu bytes", size);
        advice = MADV_WIPEONFORK;
        CHECK(status_of_calling(advise_and_free) == 0, "MADV_WIPEONFORK, %zu bytes", size);
        CHECK(status_of_calling(protect_and_free) == 0, "protection, %zu bytes", size);
    }
    return 0;
}
