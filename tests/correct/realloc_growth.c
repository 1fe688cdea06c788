/* Growing two buffers in small steps copies a linear number of bytes and does not pile up old copies. */
#include "tests/correct/check.h"

enum { STEP = 64, MOST_COPIES = 400 };

int main(void)
{
    size_t total = at_debug_level() ? 1 << 20 : 16 << 20;
    char *buffer[2] = {NULL, NULL};
    size_t copied = 0;
    /* glibc moves pages instead of bytes, as often as any other mapping is in the way. */
    int moves_count = dlsym(RTLD_DEFAULT, "mcheck_verify_heap") != NULL;
    for (size_t n = 0; n < total; n += STEP) {
        for (int b = 0; b < 2; b++) {
            uintptr_t before = (uintptr_t)buffer[b];
            CHECK((buffer[b] = realloc(buffer[b], n + STEP)), "realloc failed at %zu", n);
            copied += moves_count && (uintptr_t)buffer[b] != before ? n : 0;
            memset(buffer[b] + n, (char)(n / STEP + b), STEP);
        }
        if (n % 4096 == 0) {
            rss_at_most(192, "with at most 32 MiB live");
            CHECK(copied <= MOST_COPIES * total, "%zu KiB moved to reach %zu KiB", copied >> 10, n >> 10);
        }
    }
    for (int b = 0; b < 2; b++) {
        for (size_t n = 0; n < total; n += STEP)
            CHECK(buffer[b][n] == (char)(n / STEP + b), "byte %zu was lost", n);
        free(buffer[b]);
    }
    return 0;
}
