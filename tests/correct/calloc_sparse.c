/* A big calloc reads as zero without becoming resident, both when fresh and when reused. */
#include "tests/correct/check.h"

int main(void)
{
    size_t size = 256 << 20;
    for (int round = 0; round < 8; round++) {
        char *p = calloc(1, size);
        CHECK(p, "calloc failed");
        rss_at_most(64, round ? "after a repeated 256 MiB calloc" : "after the first 256 MiB calloc");
        for (size_t at = 12345; at < size; at += 32 << 20) { /* few enough even with huge pages */
            CHECK(p[at] == 0, "byte %zu is not zero in round %d", at, round);
            p[at] = 1;
        }
        free(p);
    }
    return 0;
}
