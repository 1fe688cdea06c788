/* A core's table of program headers, which may be cut short or damaged. */
#pragma once

#include <elf.h>
#include <glib.h>
#include <stdint.h>

struct load {
    uint64_t offset; /* first, for compare_starts */
    Elf64_Phdr header;
};

struct unread_headers {
    uint64_t damaged, cut_off;
};

/* Returns the loads and notes as struct load, in the order of their offsets. */
GArray *program_headers_read(const uint8_t *bytes, uint64_t size, const Elf64_Ehdr *header,
                             struct unread_headers *unread);

/* The most that a core which starts with these bytes can need, by its headers; 0 if it is no core. */
uint64_t core_expected_length(const uint8_t *bytes, uint64_t size);

/* How many of the `size` bytes at `offset` lie within the file. */
static inline uint64_t bytes_held(uint64_t file_size, uint64_t offset, uint64_t size)
{
    return offset < file_size ? MIN(size, file_size - offset) : 0;
}
