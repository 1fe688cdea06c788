/* Which blocks the roots lead to. */
#pragma once

#include "cli/analysis/rows.h"
#include "cli/analysis/survey.h"

/* An enum mark for each block, for g_free.
 *
 * A memory context frees its blocks whether or not anything points to them.  Unless `pooled` is NULL, such
 * blocks count as roots, and those that no other root leads to are added to it by the context's name. */
uint8_t *reachability_mark(const struct survey *survey, struct rows *pooled);
