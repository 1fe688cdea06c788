/* Totals by name, and differences between them, as text and as JSON.  The rows are sorted. */
#pragma once

#include "cli/analysis/rows.h"

#include <jansson.h>
#include <stdio.h>

/* `title` heads the column of keys.  The first few rows are followed by their stacks. */
void print_rows(FILE *out, const char *title, const struct rows *rows);

/* The `limit` rows that grew most, and the few that shrank most; 0 shows all. */
void print_changes(FILE *out, const char *title, const struct rows *changes, size_t limit);

json_t *json_rows(const struct rows *rows);
