/* Which blocks the roots lead to. */
#pragma once

#include "cli/analysis/rows.h"
#include "cli/analysis/survey.h"

/* An enum mark for each block, for g_free.  Tagged and unaligned pointers that keep blocks alive are added to
 * the survey's roots as plain ones, so that the other analyses, which follow only those, agree with this.
 *
 * A memory context frees its blocks whether or not anything points to them.  Unless `pooled` is NULL, such
 * blocks count as roots, and those that no other root leads to are added to it by the context's name.  If it
 * is NULL, a chain of plain pointers leads to every indirect leak from a direct one. */
uint8_t *reachability_mark(const struct survey *survey, struct rows *pooled);
