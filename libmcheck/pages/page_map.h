/* From any address to its span, or to NULL, without a lock and without touching the address.  The 2 GiB
 * around the first heap, the home range, take one look-up; the rest of memory takes two.  A range's entries
 * are written only by whoever owns the range. */
#pragma once

#include "libmcheck/format/layout.h"

enum {
    ADDRESS_BITS = 48,
    LEAF_SHIFT = 31,
    LEAF_ENTRIES = 1 << (LEAF_SHIFT - GRANULE_SHIFT),
    LEAVES = 1 << (ADDRESS_BITS - LEAF_SHIFT),
};

extern HIDDEN struct page_map {
    uintptr_t home_start; /* set once, before the first entry */
    struct span *home[LEAF_ENTRIES];
    struct span **leaves[LEAVES];
} page_map;

/* NULL if there is no leaf for the address.  Bits above ADDRESS_BITS are ignored. */
HOT_INLINE struct span **page_map_entry(uintptr_t address)
{
    size_t granule = (address - __atomic_load_n(&page_map.home_start, __ATOMIC_RELAXED)) >> GRANULE_SHIFT;
    if (likely(granule < LEAF_ENTRIES))
        return &page_map.home[granule];
    /* Acquire: pairs with the release in page_map_prepare. */
    struct span **leaf =
        __atomic_load_n(&page_map.leaves[(address >> LEAF_SHIFT) % LEAVES], __ATOMIC_ACQUIRE);
    return leaf ? &leaf[(address >> GRANULE_SHIFT) % LEAF_ENTRIES] : NULL;
}

/* The caller still compares the address with the span's. */
HOT_INLINE struct span *page_map_find(const void *pointer)
{
    struct span **entry = page_map_entry((uintptr_t)pointer);
    /* Acquire: pairs with the release in page_map_set. */
    return likely(entry) ? __atomic_load_n(entry, __ATOMIC_ACQUIRE) : NULL;
}

/* For the address of a slot that the caller holds, which is sure to have a span. */
HOT_INLINE struct span *page_map_span_of(const void *slot)
{
    struct span *span = page_map_find(slot);
    if (!span)
        __builtin_unreachable();
    return span;
}

/* Makes room for a range's entries, so that page_map_set cannot fail. */
bool page_map_prepare(const char *start, size_t length);

/* The same in two steps, for a short range whose place the kernel chooses in between.  Only the first can
 * fail.  One thread at a time may use them. */
bool page_map_keep_spares(void);
void page_map_prepare_from_spares(const char *start, size_t length);
/* `span` may be NULL. */
void page_map_set(const char *start, size_t length, struct span *span);
