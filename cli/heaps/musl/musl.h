/* The reader of mallocng, musl's allocator since 1.2.1, on x86-64. */
#pragma once

#include "cli/heaps/reader.h"

extern const struct allocator musl_allocator;
enum outcome musl_read(struct heap_model *heap, unsigned parts, GError **error);
