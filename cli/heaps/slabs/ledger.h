/* Enters what a reader has counted into the model's regions and size classes. */
#pragma once

#include "cli/heaps/reader.h"

/* A heap region that continues the last one, in the same arena, is joined to it. */
void ledger_add_region(struct heap_model *heap, const struct heap_region *region);

/* Adds to the class of blocks of `size` bytes. */
void ledger_add_class(struct heap_model *heap, uint64_t size, const struct heap_accounts *accounts);

/* Blocks too large for the allocator's own classes are grouped by powers of two. */
uint64_t ledger_large_class(uint64_t size);

/* Notes a gap if the range, which holds blocks, was cut from the core. */
void ledger_check_present(struct heap_model *heap, uint64_t start, uint64_t end);
