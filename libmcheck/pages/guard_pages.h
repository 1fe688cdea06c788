/* Guard pages, by either of two means.  MADV_GUARD_INSTALL (Linux 6.13) is quick and adds no mappings.
 * Protection works everywhere, and costs two of the process's mappings for each open range.  Raising a
 * guard discards what the pages held. */
#pragma once

#include "libmcheck/rt/base.h"

/* Whether a new guarded heap should use MADV_GUARD_INSTALL. */
bool guard_advice_works(void);

/* Readies reserved granules of a guarded heap, and leaves them inaccessible. */
bool guard_prepare(bool by_advice, char *start, size_t length);

bool guard_raise(bool by_advice, char *start, size_t length);
bool guard_lift(bool by_advice, char *start, size_t length);
