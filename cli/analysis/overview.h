/* The answers to every question about one heap, cut to a size that a page can hold. */
#pragma once

#include "cli/analysis/area_users.h"
#include "cli/analysis/groups.h"
#include "cli/analysis/reach/leaks.h"

enum { OVERVIEW_ROWS = 100 };

typedef struct overview {
    const struct heap_model *heap;
    struct mappings *mappings;
    GHashTable *area_users;
    struct leaks *leaks;                /* this and the rest are NULL if the allocator is unknown */
    struct rows *rows[GROUPINGS];       /* sorted; NULL where the heap has no such thing */
    struct call_tree *stacks, *holders; /* by site, or NULL; and by retained size */
} Overview;

/* As in: g_auto(Overview) overview = {0};  It borrows from the survey. */
bool overview_take(struct overview *overview, struct survey *survey, GError **error);
void overview_clear(struct overview *overview);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Overview, overview_clear)
