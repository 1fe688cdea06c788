/* Finds which of very many short texts occur in a name, in a time that follows the name's length and the
 * number found.  It spares a large suppression file from being tried rule by rule. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A text that belongs to a rule.  It is not copied, and need not end with a NUL. */
struct text_key {
    const char *text;
    uint32_t length;
    uint32_t rule;
};

/* Adds the stretches of `pattern` that hold none of `wildcards` to an array of struct text_key: at least
 * one, which may be empty. */
void text_index_add(GArray *keys, const char *pattern, const char *wildcards, uint32_t rule);

/* Keeps one key of each rule, the one that fewest other rules share, and sorts them for the search.  A rule's
 * keys must be neighbours, and a name that lacks any of them must be unable to match it. */
void text_index_finish(GArray *keys);

/* Adds to `rules`, an array of uint32_t, those whose keys occur in `name`.  One may be added several times.
 */
void text_index_search(const GArray *keys, const char *name, GArray *rules);
