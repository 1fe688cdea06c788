/* The answer of `heapward verify`. */
#pragma once

#include <stdio.h>

#include "cli/heaps/heap.h"

/* Reports the first few findings, or with `everything` all of them. */
void print_verdict(FILE *out, const struct heap_model *heap, bool everything);
void print_verdict_json(FILE *out, const struct heap_model *heap);
