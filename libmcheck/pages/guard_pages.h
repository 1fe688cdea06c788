/* Guard pages, by either of two means.  MADV_GUARD_INSTALL (Linux 6.13) is quick and adds no mappings.
 * Protection works everywhere, and costs two of the process's mappings for each open range.  Raising a
 * guard discards what the pages held. */
#pragma once

#include "libmcheck/pages/heap.h"

/* Whether a new guarded heap should use MADV_GUARD_INSTALL. */
bool guard_advice_works(void);

/* Readies reserved granules of a guarded heap, and leaves them inaccessible. */
bool guard_prepare(struct heap *heap, char *start, size_t length);

bool guard_raise(struct heap *heap, char *start, size_t length);
bool guard_lift(struct heap *heap, char *start, size_t length);
