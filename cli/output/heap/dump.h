/* The answer of `heapward dump`. */
#pragma once

#include <stdio.h>

#include "cli/analysis/mappings.h"

/* `users` is from area_users_find.  Without `everything`, the text is cut to about a screen. */
void print_dump(FILE *out, const struct heap_model *heap, const struct mappings *mappings, GHashTable *users,
                bool everything);
void print_dump_json(FILE *out, const struct heap_model *heap, const struct mappings *mappings,
                     GHashTable *users);
