/* What every command that reads a heap says in the same words: its findings, its caveats and where its memory
 * went. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "cli/heaps/resolve.h"

/* The whole report.  Unlike print_finding, it suits allocators that record no stacks. */
void print_heap_finding(FILE *out, const struct heap_model *heap, const struct resolved_finding *finding);

/* The sentences that qualify any answer: what the core lacks, what could not be read, and the notes.  The
 * list borrows them. */
GPtrArray *heap_caveats(const struct heap_model *heap);
void print_heap_caveats(FILE *out, const struct heap_model *heap);

/* json_document, with "allocator" and "warnings". */
json_t *heap_json_document(const struct heap_model *heap);

/* For a narrow column: the arena's number, "pool", or "-" for NO_ARENA. */
struct arena_label {
    char text[sizeof "4294967295"];
};
struct arena_label arena_label(const struct heap_model *heap, uint32_t arena);

#define POOL_NAME "guarded pool"

/* Why the heap holds much more than is live; NULL if it does not.  For g_free. */
char *heap_waste_sentence(const struct heap_model *heap);
