/* usage: damage SEED FILE
 * Spoils a core in place.  Random offsets would mostly hit zeros, so it aims at words that are in use, and
 * writes values that parsers trip on: neighbours of the old one, extremes, and other words of the file. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEADER_WORDS = 1024, PAGE_WORDS = 512 };

static uint64_t any(uint64_t limit)
{
    return ((uint64_t)random() << 31 | random()) % limit;
}

static uint64_t spoiled(uint64_t old, uint64_t other)
{
    const uint64_t values[] = {
        0,        UINT64_MAX, old ^ UINT64_C(1) << any(64), old ^ 1 << any(12), old + 16,
        old - 16, other,      any(UINT64_MAX) << 2,         old | UINT32_MAX,   INT64_MAX};
    return values[any(sizeof values / sizeof *values)];
}

/* Returns how many it listed. */
static size_t list_used_words(int fd, const uint64_t *words, size_t *used)
{
    size_t count = 0;
    for (off_t start, end = 0; (start = lseek(fd, end, SEEK_DATA)) >= 0;) {
        end = lseek(fd, start, SEEK_HOLE);
        for (size_t i = start / sizeof *words; i < end / sizeof *words; i++)
            if (words[i] && (i == 0 || words[i] != words[i - 1]))
                used[count++] = i;
    }
    return count;
}

int main(int argc, char **argv)
{
    struct stat status;
    int fd = argc == 3 ? open(argv[2], O_RDWR) : -1;
    if (fd < 0 || fstat(fd, &status) != 0)
        return 2;
    srandom(strtoul(argv[1], NULL, 0));
    uint64_t *words = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    size_t *used = malloc(status.st_size);
    size_t count = words != MAP_FAILED && used ? list_used_words(fd, words, used) : 0;
    if (count < HEADER_WORDS)
        exit(2);

    uint64_t style = any(5), reach = style == 0 ? HEADER_WORDS / 2 : count;
    for (uint64_t left = 1 << any(style == 0 ? 4 : 10); left > 0; left--) {
        size_t at = used[any(reach)];
        words[at] = spoiled(words[at], words[used[any(count)]]);
    }
    if (style == 1)
        memset(&words[used[any(count - PAGE_WORDS)]], any(2) ? 0 : 0xff, PAGE_WORDS * sizeof *words);
    off_t size = style == 2 ? (off_t)(used[any(count)] * sizeof *words + any(8)) : status.st_size;
    free(used);
    return ftruncate(fd, size) != 0;
}
