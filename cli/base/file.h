/* Whole reads and writes on descriptors, and scratch files, which may be big and mostly zeros. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>
#include <stdio.h>

/* A file with no name, in $TMPDIR or /var/tmp (/tmp is often memory).  Returns its descriptor, or -1. */
int scratch_file_open(GError **error);

/* Reads until `size` bytes or the end of the file, and returns how many. */
size_t read_at(int descriptor, void *bytes, size_t size, uint64_t offset);

/* These three return false with errno set.  The last leaves holes for blocks of zeros, so the file's size
 * must be set afterwards. */
bool write_all(int descriptor, const void *bytes, size_t size);
bool write_at(int descriptor, const void *bytes, size_t size, uint64_t offset);
bool write_sparse_at(int descriptor, const void *bytes, size_t size, uint64_t offset);

/* Writes all of the regular file `from` at the position of `to`.  False with errno set. */
bool copy_file(int from, int to);

/* Whether all that was ever written to `file` has arrived.  If not, errno has the cause. */
bool flush_checked(FILE *file);

bool is_all_zeros(const void *bytes, size_t size);
