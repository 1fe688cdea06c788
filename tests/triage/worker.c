/* usage: worker TIMES STEP...   Takes each step that many times, in turn. */
/* NOLINTBEGIN(clang-analyzer-*): the steps misuse the heap on purpose. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void twice(void)
{
    char *block = malloc(40);
    free(block);
    free(block); /* TWICE */
}

static void again(void)
{
    char *block = malloc(40);
    free(block);
    free(block);
}

static void beyond(void)
{
    char *block = malloc(32);
    block[32] = 0; /* BEYOND */
    free(block);
}

static void stale(void)
{
    char *block = malloc(72);
    free(block);
    memset(block, 1, 8);
}

static void wild(void)
{
    char *block = malloc(64);
    free(block + 16);
    free(block);
}

static void leak(void)
{
    memset(malloc(100), 0, 100);
}

static void null(void)
{
    *(volatile char *)8 = 1; /* NULL */
}

static void die(void)
{
    raise(SIGKILL);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*take)(void);
    } steps[] = {{"twice", twice}, {"again", again}, {"beyond", beyond}, {"stale", stale}, {"wild", wild},
                 {"leak", leak},   {"null", null},   {"abort", abort},   {"die", die}};
    for (int word = 2; word < count; word++)
        for (size_t step = 0; step < sizeof steps / sizeof *steps; step++)
            for (int i = 0; i < atoi(words[1]) && strcmp(words[word], steps[step].name) == 0; i++)
                steps[step].take();
    return 0;
}
/* NOLINTEND(clang-analyzer-*) */
