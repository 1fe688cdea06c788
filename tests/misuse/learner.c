/* A server with a recurring bug.  usage: learner SCENE.  It prints how many of its later records were spoilt.
 */
#include "tests/correct/check.h"

#include <malloc.h>

/* NOLINTBEGIN(clang-analyzer-*): the errors are the point */
enum { RECORDS = 6000, SIZE = 48, GRACE = 100 };
static char *records[RECORDS];

__attribute__((noinline)) static void *wrapper(size_t size)
{
    void *block = malloc(size);
    CHECK(block, "malloc failed");
    return block;
}

__attribute__((noinline)) static void overrun(long from, long to)
{
    volatile char *reply = wrapper(SIZE);
    for (long at = from; at != to; at += from < to ? 1 : -1)
        reply[at] = 'X'; /* the overrun */
    free((void *)reply);
}

__attribute__((noinline)) static void write_late(int does)
{
    static volatile char *stale;
    if (stale && does)
        stale[0] = 'X'; /* the late write */
    stale = wrapper(SIZE);
    free((void *)stale);
}

int main(int count, char **words)
{
    /* A busy wrapper is soon known by its first frame alone. */
    for (int i = 0; i < 100000; i++)
        free(wrapper(1 + i % 100));
    for (int i = 0; i < RECORDS; i++) {
        records[i] = memset(wrapper(SIZE), 'a', SIZE);
        int slips = i % 10 == 9;
        if (strstr(words[1], "over"))
            overrun(0, slips ? SIZE + (i < GRACE / 2 ? 40 : 3000) : SIZE);
        if (strstr(words[1], "under"))
            overrun(SIZE - 1, slips ? -40 : -1);
        if (strstr(words[1], "late"))
            write_late(slips);
    }
    int spoilt = 0;
    for (int i = count > 2 ? 0 : GRACE; i < RECORDS; i++)
        spoilt += memchr(records[i], 'X', SIZE) != NULL;
    printf("%d\n", spoilt);
    rss_at_most(100, "after hundreds of findings");
    return 0;
}
/* NOLINTEND(clang-analyzer-*) */
