/* Retained size: a block's own, and that of every block that can be reached only through it.  Leaks count
 * too, under the direct leak that leads to them, so the rows add up to all live blocks. */
#pragma once

#include "cli/analysis/grouping.h"
#include "cli/analysis/rows.h"
#include "cli/analysis/survey.h"

/* BY_RETAINED gives a row for each block that no other block dominates, and BY_ROOT adds those up by the
 * root that holds them.  In the tree, a block lies under its root and then the types of its dominators. */
struct rows *retained_rows(struct survey *survey, const struct group_request *request, GError **error);
