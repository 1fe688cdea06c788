#include "libmcheck/pages/page_map.h"

#include "libmcheck/rt/os/os.h"

#define LEAF_BYTES ((size_t)1 << LEAF_SHIFT)

/* The home range starts and ends at multiples of this, as leaves do. */
#define STRETCH (LEAF_BYTES / 16)

struct page_map page_map;

/* The kernel places mappings from high addresses to low, so most of the range lies below the first. */
static void choose_home(uintptr_t address)
{
    uintptr_t unset = 0,
              start = max_size(excess_over(align_up(address, STRETCH) + STRETCH, LEAF_BYTES), STRETCH);
    __atomic_compare_exchange_n(&page_map.home_start, &unset, start, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

static struct span **new_leaf(void)
{
    return os_map_internal(LEAF_ENTRIES * sizeof(struct span *));
}

/* A range shorter than a leaf lies in at most two. */
static struct span **spare_leaves[2];

bool page_map_keep_spares(void)
{
    for (size_t i = 0; i < COUNT_OF(spare_leaves); i++)
        if (!spare_leaves[i] && !(spare_leaves[i] = new_leaf()))
            return false;
    return true;
}

static bool add_leaf(uintptr_t address, bool spare)
{
    struct span **none = NULL,
                **leaf = spare ? __atomic_exchange_n(&spare_leaves[!spare_leaves[0]], NULL, __ATOMIC_RELAXED)
                               : new_leaf();
    /* The loser of a race leaves a leaf that it never touched, which is cheaper than a lock. */
    if (leaf)
        __atomic_compare_exchange_n(&page_map.leaves[address >> LEAF_SHIFT], &none, leaf, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    return leaf;
}

static bool prepare(const char *start, size_t length, bool from_spares)
{
    uintptr_t end = (uintptr_t)start + length;
    if (end > LEAVES * LEAF_BYTES)
        return false;
    choose_home(end);
    for (uintptr_t address = align_down((uintptr_t)start, STRETCH); address < end; address += STRETCH)
        if (!page_map_entry(address) && !add_leaf(address, from_spares))
            return false;
    return true;
}

bool page_map_prepare(const char *start, size_t length)
{
    return prepare(start, length, false);
}

void page_map_prepare_from_spares(const char *start, size_t length)
{
    prepare(start, length, true);
}

void page_map_set(const char *start, size_t length, struct span *span)
{
    uintptr_t address = (uintptr_t)start, end = address + length;
    while (address < end) {
        uintptr_t limit = min_size(end, align_down(address, STRETCH) + STRETCH);
        struct span **entries = page_map_entry(address);
#pragma GCC unroll 4
        for (size_t i = 0; i < (limit - address) / GRANULE; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the range has been prepared */
            __atomic_store_n(&entries[i], span, __ATOMIC_RELEASE);
        address = limit;
    }
}
