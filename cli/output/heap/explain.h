/* The answer of `heapward explain`. */
#pragma once

#include "cli/analysis/explanation.h"

#include <stdio.h>

/* `heap_problem` says why the heap could not be read, or is NULL. */
void print_explanation(FILE *out, const struct explanation *explanation, const char *heap_problem);
void print_explanation_json(FILE *out, const struct explanation *explanation, const char *heap_problem);

/* What both forms share.  Strings are for g_free. */

/* The sentence that says where the address is. */
char *location_sentence(const struct explanation *explanation);

/* A few words on what a word of the contents points to, or NULL. */
char *pointee_label(const struct explanation *explanation, const struct location *pointee);

/* A finding list: those that concern the block. */
GPtrArray *explanation_findings(const struct explanation *explanation);

/* As heap_caveats(), where the heap could not be read. */
GPtrArray *caveats_without_heap(const struct target *target, const char *heap_problem);

/* As in /proc/PID/maps: "rw-". */
const char *permissions_text(unsigned permissions);
