/* What a process is like after a finding, or a fork.  usage: going_on SCENE */
#include "tests/correct/check.h"

static long private_kib(void)
{
    char line[200];
    long kib = -1;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        sscanf(line, "Private_Dirty: %ld", &kib);
    return kib;
}

static void work_in_child(void)
{
    static void *kept[500];
    for (int i = 0; i < 20000; i++) {
        size_t size = 16 + rand() % 2000, at = rand() % 500;
        free(kept[at]);
        kept[at] = memset(malloc(size), 1, size);
    }
    long kib = private_kib();
    CHECK(kib > 0 && kib < 2500, "a worker with 500 KiB of blocks has %ld KiB of private memory", kib);
}

/* Guards take two mappings each, and fork copies every one. */
static int count_mappings(void)
{
    int lines = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    for (int next; (next = getc(file)) != EOF;)
        lines += next == '\n';
    fclose(file);
    return lines;
}

static void read_freed_block(void)
{
    volatile char *stale = malloc(40);
    free((void *)stale);
    (void)stale[0]; /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void do_nothing(void)
{
}

int main(int count, char **words)
{
    int is_worker = strcmp(words[1], "worker") == 0;
    for (int i = 0; i < (is_worker ? 300000 : 1500); i++)
        memset(malloc(16 + i % 300), 1, 16);
    if (is_worker)
        return status_of_calling(work_in_child) != 0;

    CHECK(count_mappings() > 2000, "the first blocks are not guarded");
    for (int i = 0; i < 20; i++)
        status_of_calling(do_nothing);
    CHECK(count_mappings() < 200, "%d mappings after many forks", count_mappings());
    return status_of_calling(read_freed_block) == 0;
}
