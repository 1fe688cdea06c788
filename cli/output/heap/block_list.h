/* The answer of `heapward blocks`, written as it goes: there may be tens of millions. */
#pragma once

#include <stdio.h>

#include "cli/analysis/block_filter.h"

void print_block_list(FILE *out, const struct heap_model *heap, const struct block_selection *selection);
void print_block_list_json(FILE *out, const struct heap_model *heap, const struct block_selection *selection);
