/* usage: pack_core CORE >SEED
 * Packs a core for fuzz/core.c.  Of read-only memory it keeps only enough for a module's headers. */
#include "fuzz/packed_core.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { HEADERS_SIZE = 1024, LONGEST_REPEAT = 4096 };

static void blank_read_only(char *core)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)core;
    const Elf64_Phdr *table = (const Elf64_Phdr *)(core + header->e_phoff);
    for (const Elf64_Phdr *load = table; load < table + header->e_phnum; load++) {
        if (load->p_type != PT_LOAD || (load->p_flags & PF_W) || load->p_filesz < HEADERS_SIZE)
            continue;
        size_t kept = load->p_flags & PF_X ? 0 : HEADERS_SIZE;
        memset(core + load->p_offset + kept, 0, load->p_filesz - kept);
    }
}

/* tcmalloc fills half a megabyte with one word, which nothing reads. */
static void blank_repeats(uint64_t *words, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && words[end] == words[first])
            end++;
        if (end - first > LONGEST_REPEAT)
            memset(words + first, 0, (end - first) * sizeof *words);
    }
}

int main(int argc, char **argv)
{
    struct stat status;
    int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &status) != 0)
        return 2;
    uint64_t *words = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (words == MAP_FAILED)
        return 2;
    blank_read_only((char *)words);
    blank_repeats(words, (size_t)status.st_size / sizeof *words);

    struct packed_header header = {PACKED_MAGIC, (uint32_t)status.st_size};
    fwrite(&header, sizeof header, 1, stdout);
    uint32_t count = header.size / sizeof *words;
    for (struct packed_run run = {0}; run.first < count; run.first += run.count + 1) {
        /* A single zero costs no more than the start of a new run. */
        uint32_t end = run.first;
        while (end < count && (words[end] || (end > run.first && end + 1 < count && words[end + 1])))
            end++;
        run.count = end - run.first;
        if (run.count) {
            fwrite(&run, sizeof run, 1, stdout);
            fwrite(words + run.first, sizeof *words, run.count, stdout);
        }
    }
    return fflush(stdout) != 0;
}
