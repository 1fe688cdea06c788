/* The answer of `top`.  The rows are sorted. */
#pragma once

#include "cli/analysis/groups.h"

#include <jansson.h>
#include <stdio.h>

void print_top(FILE *out, const struct target_source *source, const struct heap_model *heap, enum grouping by,
               const struct rows *rows);
json_t *json_top(const struct heap_model *heap, enum grouping by, const struct rows *rows);
