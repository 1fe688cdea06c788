#include "libmcheck/heap/page_map.h"

#include "libmcheck/rt/os.h"

struct span **page_map_leaves[LEAVES];

bool page_map_prepare(const char *start, size_t length)
{
    size_t last = ((uintptr_t)start + length - 1) >> LEAF_SHIFT;
    if (last >= LEAVES)
        return false;
    for (size_t i = (uintptr_t)start >> LEAF_SHIFT; i <= last; i++) {
        if (__atomic_load_n(&page_map_leaves[i], __ATOMIC_ACQUIRE))
            continue;
        struct span **none = NULL, **leaf = os_map_internal(LEAF_ENTRIES * sizeof(struct span *));
        if (!leaf)
            return false;
        /* The loser of a race leaves a leaf that it never touched, which is cheaper than a lock. */
        __atomic_compare_exchange_n(&page_map_leaves[i], &none, leaf, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
    }
    return true;
}

void page_map_set(const char *start, size_t length, struct span *span)
{
    size_t granule = (uintptr_t)start >> GRANULE_SHIFT, limit = granule + length / GRANULE;
    while (granule < limit) {
        struct span **leaf = __atomic_load_n(&page_map_leaves[granule / LEAF_ENTRIES], __ATOMIC_ACQUIRE);
        size_t leaf_limit = min_size(limit, align_down(granule, LEAF_ENTRIES) + LEAF_ENTRIES);
        for (; granule < leaf_limit; granule++)
            __atomic_store_n(&leaf[granule % LEAF_ENTRIES], span, __ATOMIC_RELEASE);
    }
}
