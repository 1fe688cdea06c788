/* The table of where a process's resident memory is. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "cli/analysis/area_users.h"

/* "Resident: about 40 MiB: 30 MiB of heap, ...".  For g_free. */
char *resident_sentence(const struct mappings *mappings);

/* "64 pointers in pools".  For g_free. */
char *area_user_phrase(const struct area_user *user);

/* `users` is from area_users_find.  The brief form has a table only if much lies outside the heap. */
void print_mappings(FILE *out, const struct mappings *mappings, GHashTable *users, bool everything);

json_t *json_mappings(const struct mappings *mappings, GHashTable *users);
json_t *json_area_users(const struct area_users *users);
