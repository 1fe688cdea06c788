/* jemalloc's records as they lie in memory, on x86-64 with pages of 4 KiB.  The names in brackets are those
 * of its sources.  Whatever depends on how it was configured is found in the process instead. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    JEMALLOC_PAGE_SHIFT = 12,
    JEMALLOC_PAGE = 1 << JEMALLOC_PAGE_SHIFT,

    BASE_ALIGNMENT = 2 << 20,
    RECORD_ALIGNMENT = 64,
    MAX_SLAB_SLOTS = 512,
    MAX_SMALL_CLASSES = 64,
    MAX_LARGE_BINS = 37,
    MAX_BIN_BYTES = 1 << 16,
    CLASSES_PER_DOUBLING = 4,
    FREED_BYTE = 0x5a, /* these two fill blocks, with the option junk */
    NEW_BYTE = 0xa5,
};

/* The radix tree's shape depends on the processor that jemalloc was built on.  For 48 bits of address it has
 * two levels, and an entry [rtree_leaf_elm_t] is a record's address with the class above it.  For 57 it has
 * three, and the class is in a second word. */
enum { NARROW_TREE_BITS = 18, WIDE_TREE_BITS = 15, NARROW_CLASS_SHIFT = 48 };

/* The record of a run of pages [extent_t, edata_t]. */
struct extent_record {
    uint64_t bits;    /* struct jemalloc_layout says which are which */
    uint64_t address; /* a large block may start within the first page */
    uint64_t size;    /* with a serial number in the low bits */
    uint64_t links[5];
    uint64_t free_map[MAX_SLAB_SLOTS / 64]; /* of a slab */
};

enum { EXTENT_ARENA_MASK = 0xfff, EXTENT_IS_SLAB = 1 << 12, EXTENT_CLASS_BITS = 8, EXTENT_FREE_BITS = 10 };

/* The later states are those of an extent that is being merged. */
enum extent_state { EXTENT_ACTIVE, EXTENT_DIRTY, EXTENT_MUZZY, EXTENT_RETAINED };

/* The start of a mapping of metadata [base_block_t].  Each arena has a list of them, and the oldest goes on
 * with the list's own record [base_t], which starts with the arena's number. */
struct base_header {
    uint64_t size, older;
    uint64_t bits, unused, unused_size; /* an extent record for the rest of the mapping */
};

/* A row of the table of small classes [bin_info_t]. */
struct class_record {
    uint64_t slot_size, slab_size;
    uint32_t slot_count, shards;
    uint64_t map_bits, map_words;
};

/* A thread cache has a bin for each class [cache_bin_t]: a stack of pointers, which grows downwards. */
struct bin_5_2 {
    int32_t low_water, count;
    uint64_t requests;
    uint64_t bottom;
};

struct bin_5_3 {
    uint64_t top;
    uint64_t requests;
    uint16_t low_water, full, bottom; /* the low bits of addresses */
};

enum {
    /* In 5.2 the small bins are followed by these, then by a byte for each, and then by the large bins. */
    ARENA_AFTER_BINS_5_2 = 72,
    FIELDS_AFTER_BINS_5_2 = 84,
    /* In 5.3 the bins follow a pointer to the cache's other half [tcache_slow_t], which points back. */
    ARENA_IN_SLOW_HALF = 40,
    SLOW_HALF_WORDS = 40,
};

/* A member of an arena's ring of caches [cache_bin_array_descriptor_t], kept only with statistics. */
struct cache_link {
    uint64_t next, previous, bins;
};

/* What differs between the releases. */
struct jemalloc_layout {
    const char *name;
    unsigned state_shift, state_bits; /* the class, and then the count of free slots, follow the state */
    unsigned wide_class_shift;        /* in the second word of an entry of the tree */
    bool bins_have_counts;            /* they are struct bin_5_2 */
};
