/* What a process is like after a finding, or a fork.  usage: going_on SCENE */
#include "tests/correct/check.h"

#include <sys/mman.h>
#include <sys/syscall.h>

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

static int keep_forking(void)
{
    CHECK(count_mappings() > 2000, "the first blocks are not guarded");
    for (int i = 0; i < 20; i++)
        status_of_calling(do_nothing);
    CHECK(count_mappings() < 200, "%d mappings after many forks", count_mappings());
    return status_of_calling(read_freed_block) == 0;
}

/* A collector's write barrier, or a compiler's code, must keep the protection that it was given. */
static int protect_and_fork(void)
{
    char *page = aligned_alloc(getpagesize(), getpagesize());
    int ends[2];
    CHECK(!pipe(ends) && !mprotect(page, getpagesize(), PROT_NONE), "mprotect failed");
    for (int i = 0; i < 20; i++)
        status_of_calling(do_nothing);
    CHECK(count_mappings() < 200, "%d mappings after many forks", count_mappings());
    return syscall(SYS_write, ends[1], page, 1) == 1;
}

static void *blocks[1500];

static void free_inherited_blocks(void)
{
    for (int i = 0; i < 1500; i++)
        free(blocks[i]);
    CHECK(count_mappings() < 200, "%d mappings with no live block", count_mappings());
}

static int write_to_many_freed_blocks(void)
{
    for (int i = 0; i < 5000; i++) {
        volatile char *stale = malloc(40);
        free((void *)stale);
        stale[0] = 1; /* NOLINT(clang-analyzer-unix.Malloc) */
    }
    CHECK(count_mappings() < 6000, "%d mappings", count_mappings());
    return 0;
}

int main(int count, char **words)
{
    int is_worker = strcmp(words[1], "worker") == 0;
    for (int i = 0; i < (is_worker ? 300000 : 1500); i++)
        blocks[i % 1500] = memset(malloc(16 + i % 300), 1, 16);
    if (is_worker)
        return status_of_calling(work_in_child) != 0;
    if (strcmp(words[1], "protects") == 0)
        return protect_and_fork();
    if (strcmp(words[1], "inherits") == 0)
        return status_of_calling(free_inherited_blocks) != 0;
    return strcmp(words[1], "writes") == 0 ? write_to_many_freed_blocks() : keep_forking();
}
