/* Sorting without malloc, which qsort may call, and without recursion.  It is not stable. */
#pragma once

#include "libmcheck/rt/base.h"

void sort_items(void *items, size_t count, size_t item_size, bool (*precedes)(const void *, const void *));
