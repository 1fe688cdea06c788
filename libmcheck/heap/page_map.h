/* From any address to its span, or to NULL, without a lock and without touching the address.  A range's
 * entries are written only by whoever owns the range. */
#pragma once

#include "libmcheck/format/layout.h"

enum {
    ADDRESS_BITS = 48,
    LEAF_SHIFT = 30,
    LEAF_ENTRIES = 1 << (LEAF_SHIFT - GRANULE_SHIFT),
    LEAVES = 1 << (ADDRESS_BITS - LEAF_SHIFT),
};

extern HIDDEN struct span **page_map_leaves[LEAVES];

/* Bits above ADDRESS_BITS are ignored, so the caller still compares the address with the span's. */
HOT_INLINE struct span *page_map_find(const void *pointer)
{
    uintptr_t address = (uintptr_t)pointer;
    /* Acquire, twice: pairs with the releases in page_map_prepare and page_map_set. */
    struct span **leaf =
        __atomic_load_n(&page_map_leaves[(address >> LEAF_SHIFT) % LEAVES], __ATOMIC_ACQUIRE);
    if (unlikely(!leaf))
        return NULL;
    return __atomic_load_n(&leaf[(address >> GRANULE_SHIFT) % LEAF_ENTRIES], __ATOMIC_ACQUIRE);
}

/* For the address of a slot that the caller holds, which is sure to have a span. */
HOT_INLINE struct span *page_map_span_of(const void *slot)
{
    uintptr_t address = (uintptr_t)slot;
    struct span **leaf = __atomic_load_n(&page_map_leaves[address >> LEAF_SHIFT], __ATOMIC_RELAXED);
    return __atomic_load_n(&leaf[(address >> GRANULE_SHIFT) % LEAF_ENTRIES], __ATOMIC_RELAXED);
}

/* Makes room for a range's entries, so that page_map_set cannot fail. */
bool page_map_prepare(const char *start, size_t length);

/* `span` may be NULL. */
void page_map_set(const char *start, size_t length, struct span *span);
