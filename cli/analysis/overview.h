/* The answers to every question about one heap, cut to a size that a page can hold. */
#pragma once

#include "cli/analysis/groups.h"
#include "cli/analysis/reach/leaks.h"

enum { OVERVIEW_ROWS = 100 };

typedef struct overview {
    const struct heap_model *heap;
    struct leaks *leaks;
    struct rows *rows[GROUPINGS];       /* sorted; NULL where the heap has no such thing */
    struct call_tree *stacks, *holders; /* by site, or NULL; and by retained size */
} Overview;

/* As in: g_auto(Overview) overview = {0};  It borrows from the survey. */
bool overview_take(struct overview *overview, struct survey *survey, GError **error);
void overview_clear(struct overview *overview);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Overview, overview_clear)
