/* The reader of jemalloc 5.2 and 5.3 on x86-64. */
#pragma once

#include "cli/heaps/reader.h"

extern const struct allocator jemalloc_allocator;
enum outcome jemalloc_read(struct heap_model *heap, unsigned parts, GError **error);
