/* A second thread repeats a pattern of large blocks; getppid marks, for strace, the part to be counted. */
#include "tests/correct/check.h"

enum { ROUNDS = 1024, PAGE = 4096 };

static char *touched(size_t size)
{
    char *block = malloc(size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    CHECK(block, "malloc failed");
    return memset(block, 1, size);
}

static void *steady(void *unused)
{
    free(touched(192 << 10));
    getppid();
    for (int i = 1; i < ROUNDS; i++)
        free(touched(192 << 10));
    getppid();
    return NULL;
}

static void *ragged(void *unused)
{
    static char *kept[ROUNDS];
    getppid();
    for (int i = 0; i < ROUNDS; i++) {
        char *block = touched(i % 58 * PAGE);
        if (i % 2)
            kept[i] = block;
        else
            free(block);
    }
    for (int i = 0; i < ROUNDS; i++)
        free(kept[i]);
    getppid();
    return NULL;
}

int main(int argc, char **argv)
{
    return pthread_join(start_thread(strcmp(argv[1], "steady") == 0 ? steady : ragged, NULL), NULL);
}
