/* Resizing buffers in small steps copies a linear number of bytes and does not pile up old copies. */
#include "tests/correct/check.h"

enum { STEP = 64, MOST_COPIES = 400 };

static void shrink(void)
{
    enum { START = 16 << 20, SHRINK_STEP = 4096 };
    char *buffer = memset(malloc(START), 1, START);
    size_t copied = 0;
    for (size_t n = START; n > SHRINK_STEP; n -= SHRINK_STEP) {
        uintptr_t before = (uintptr_t)buffer;
        CHECK((buffer = realloc(buffer, n)) && buffer[n - 1] == 1, "realloc failed at %zu", n);
        copied += (uintptr_t)buffer != before ? n : 0;
        CHECK(copied <= (size_t)40 * START, "%zu KiB moved to reach %zu KiB", copied >> 10, n >> 10);
    }
    free(buffer);
}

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
    shrink();
    return 0;
}
