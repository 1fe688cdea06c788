/* The answer of `leaks`.  A `limit` of 0 gives every group. */
#pragma once

#include "cli/analysis/reach/leaks.h"

#include <jansson.h>
#include <stdio.h>

void print_leaks(FILE *out, const struct target_source *source, const struct leaks *leaks, size_t limit);
json_t *json_leaks(const struct leaks *leaks, size_t limit);

/* For g_free: one sentence on the whole; and a group's sample, as quoted text or in hexadecimal. */
char *leaks_verdict(const struct leaks *leaks);
char *leak_contents(const struct leak *leak);
