/* This process's root record, and the view through which format/ reads this process's heap. */
#pragma once

#include "libmcheck/format/view.h"

extern HIDDEN struct root root;
extern HIDDEN uint8_t junk_pattern[PATTERN_SIZE]; /* see pattern_junk */

/* Chooses the patterns.  The root is what a reader looks for, so this comes last in start-up. */
void root_start(uint64_t random);

struct view root_view(void);

/* Opens a span of this process for format/.  `view` is filled in, and must outlive `opened`. */
enum reading root_open_span(const struct span *span, struct view *view, struct span_view *opened);

/* The steps in which spans are measured: granules, or pages where those are larger. */
static inline size_t span_step(void)
{
    return max_size(root.page_size, GRANULE);
}
