/* Writing cores: big files that are mostly zeros. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>

/* A file with no name, in $TMPDIR or /var/tmp (/tmp is often memory).  Returns its descriptor, or -1. */
int scratch_file_open(GError **error);

/* Both return false with errno set.  The second leaves holes for blocks of zeros, so the file's size must
 * be set afterwards. */
bool write_at(int fd, const void *bytes, size_t size, uint64_t offset);
bool write_sparse_at(int fd, const void *bytes, size_t size, uint64_t offset);

bool is_all_zeros(const void *bytes, size_t size);
