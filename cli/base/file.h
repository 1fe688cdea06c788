/* Whole reads and writes on descriptors, and scratch files, which may be big and mostly zeros. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>

/* A file with no name, in $TMPDIR or /var/tmp (/tmp is often memory).  Returns its descriptor, or -1. */
int scratch_file_open(GError **error);

/* Reads until `size` bytes or the end of the file, and returns how many. */
size_t read_at(int descriptor, void *bytes, size_t size, uint64_t offset);

/* These three return false with errno set.  The last leaves holes for blocks of zeros, so the file's size
 * must be set afterwards. */
bool write_all(int descriptor, const void *bytes, size_t size);
bool write_at(int descriptor, const void *bytes, size_t size, uint64_t offset);
bool write_sparse_at(int descriptor, const void *bytes, size_t size, uint64_t offset);

bool is_all_zeros(const void *bytes, size_t size);
