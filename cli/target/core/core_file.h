/* The bytes of a core, mapped from wherever they came, and where the file has holes. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>

struct core_file {
    const uint8_t *bytes;
    uint64_t size;
    GMappedFile *mapping; /* NULL if the bytes are borrowed */
    GArray *data_runs;    /* struct range of offsets; NULL if no hole is known */
    char *flaw;           /* what was wrong with the compressed stream, or NULL */
};

/* A pipe or a compressed file is first copied to a temporary file. */
bool core_file_open(struct core_file *file, const char *path, const char *name, GError **error);

/* Maps a plain file.  The descriptor stays the caller's. */
bool core_file_map(struct core_file *file, int descriptor, const char *name, GError **error);

/* Copies the file if need be, so that the byte at `offset` is 8-byte aligned in memory. */
bool core_file_align(struct core_file *file, uint64_t offset, GError **error);

void core_file_clear(struct core_file *file);
