/* The reader of gperftools' tcmalloc, 2.7 to 2.18, on x86-64. */
#pragma once

#include "cli/heaps/reader.h"

extern const struct allocator tcmalloc_allocator;
enum outcome tcmalloc_read(struct heap_model *heap, unsigned parts, GError **error);
