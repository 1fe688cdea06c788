/* The answer of `heapward dump`. */
#pragma once

#include <stdio.h>

#include "cli/heaps/heap.h"

/* One screen, or with `everything` each arena, class, thread, context and region. */
void print_dump(FILE *out, const struct heap_model *heap, bool everything);
void print_dump_json(FILE *out, const struct heap_model *heap);
