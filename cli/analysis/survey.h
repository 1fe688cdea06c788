/* A heap with what the questions about it share: its roots, and the names of its blocks. */
#pragma once

#include "cli/analysis/reach/roots.h"
#include "cli/analysis/sites.h"
#include "cli/analysis/types.h"

enum { BLOCKS_A_STEP = 1 << 16 }; /* of a progress meter */

typedef struct survey {
    const struct heap_model *heap; /* read with HEAP_BLOCKS */
    GArray *roots;                 /* of struct root_run */
    struct sites *sites;
    struct types *types;
} Survey;

/* `heap` and `wrappers` must outlive the survey. */
struct survey *survey_new(const struct heap_model *heap, struct wrappers *wrappers);
void survey_free(struct survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

static inline bool survey_knows_sites(const struct survey *survey)
{
    return survey->heap->allocator->records_stacks;
}

/* Interned, as in "request/parser"; NULL for context 0. */
const char *survey_context_name(const struct survey *survey, uint32_t context);
