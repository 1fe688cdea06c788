/* A profile as text, as JSON, and as a page. */
#pragma once

#include "cli/analysis/profile/profile.h"
#include "cli/output/page/page.h"

#include <jansson.h>

/* One way to rank a profile's sites, as `profile --by` names it. */
struct ranking {
    const char *name, *title;
    enum profile_view view;
    bool by_blocks;
    unsigned measure; /* of profile_tree */
};

enum { RANKINGS = 5 };
extern const struct ranking rankings[RANKINGS];

/* `only` is NULL for the whole profile.  A `limit` of 0 shows all rows. */
void print_profile(FILE *out, struct profile *profile, const struct ranking *only, size_t limit);
json_t *json_profile(struct profile *profile, const struct ranking *first, size_t limit);
void profile_page_write(struct page *page, struct profile *profile);

/* Pieces that the three share.  The strings are for g_free. */

/* "1.25 s", or for mtrace's text "line 1,234". */
char *profile_moment(const struct profile *profile, uint64_t time);
/* With --from, those of older blocks too. */
uint64_t profile_frees(const struct profile *profile);
/* "up to 32 B" */
char *size_class_name(unsigned size_class);
/* Sentences on what the figures leave out, or how to read them. */
GPtrArray *profile_notes(const struct profile *profile);
/* The indexes of the selected images, those with the most allocations first. */
GArray *profile_busiest_images(const struct profile *profile);
