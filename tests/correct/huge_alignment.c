/* Every alignment up to 1 GiB is honoured, for small and large blocks, without making the gaps resident. */
#include "tests/correct/check.h"

#include <malloc.h>

int main(void)
{
    for (size_t alignment = sizeof(void *); alignment <= 1 << 30; alignment *= 2) {
        size_t sizes[] = {0, 1, 4097, alignment < 1 << 20 ? 3 * alignment : 1 << 20};
        for (int i = 0; i < 4; i++) {
            char *block;
            CHECK(posix_memalign((void **)&block, alignment, sizes[i]) == 0, "no block at %#zx", alignment);
            CHECK((uintptr_t)block % alignment == 0, "%p is not aligned to %#zx", block, alignment);
            memset(block, 7, malloc_usable_size(block));
            block = realloc(block, sizes[i] + 5000);
            CHECK(block && (sizes[i] == 0 || block[sizes[i] - 1] == 7), "realloc lost the contents");
            free(block);
        }
    }
    rss_at_most(64, "after aligned blocks");
    CHECK(!memalign((size_t)1 << 62, 1), "an impossible alignment gave a block");
    return 0;
}
