/* The answer of `heapward dump`. */
#pragma once

#include <stdio.h>

#include "cli/heaps/heap.h"

/* Without `everything`, the text is cut to about a screen. */
void print_dump(FILE *out, const struct heap_model *heap, bool everything);
void print_dump_json(FILE *out, const struct heap_model *heap);
