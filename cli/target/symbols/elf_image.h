/* The parts of ELF that are read from untrusted bytes, at any alignment: notes, and the headers of a
 * program or library.  Those headers may be a file's, or its first page in a core. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct note {
    uint32_t type;
    const char *owner;
    size_t owner_size;
    const uint8_t *bytes;
    size_t size;
};

struct note_cursor {
    const uint8_t *bytes;
    size_t size; /* what is left; not 0 at the end if the notes are damaged */
};

enum { NOTE_ALIGNMENT = 4 };

bool note_next(struct note_cursor *cursor, struct note *note);
bool note_is_from(const struct note *note, const char *owner);

enum { MAX_PROGRAM_HEADERS = 256, MAX_BUILD_ID_SIZE = 64 };

struct elf_image {
    const uint8_t *bytes;
    uint64_t size;
    Elf64_Ehdr header;
    uint64_t start, end; /* of what it loads, before the bias; offset 0 of the file is at `start` */
    uint64_t data;       /* the address of its writable part, or 0 */
    struct {
        uint64_t address, size;
    } dynamic;
    char build_id[2 * MAX_BUILD_ID_SIZE + 1]; /* in hex, or empty */
};

/* False unless the bytes start a 64-bit program or library. */
bool elf_image_parse(struct elf_image *image, const uint8_t *bytes, uint64_t size);

Elf64_Phdr elf_image_program_header(const struct elf_image *image, size_t index);

/* By build ID where both have one, or else by layout. */
bool elf_image_same_build(const struct elf_image *a, const struct elf_image *b);
