/* glibc's malloc as it lies in a 64-bit process.  The structures are the parts that every release from
 * 2.17 on shares; `struct traits` holds what varies, which is worked out from memory, since distributions
 * backport features without changing the version. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CHUNK_ALIGNMENT = 16,
    CHUNK_HEADER = 16,  /* from a chunk to its block */
    CHUNK_OVERHEAD = 8, /* a block may use the next chunk's `previous_size` */
    CHUNK_MINIMUM = 32,
    CHUNK_LARGE = 1024, /* from here on, a free chunk also has links by size */
    FENCE_SIZE = 16,    /* a fence is a stub of a chunk that closes a run */

    PREVIOUS_IN_USE = 1,
    IS_MAPPED = 2,
    NON_MAIN_ARENA = 4,
    CHUNK_FLAGS = 7,

    SAFE_LINK_SHIFT = 12,
};

struct chunk_header {
    uint64_t previous_size; /* valid if that chunk is free; in a mapped chunk, its offset in the mapping */
    uint64_t size;          /* with the flags */
};

struct links {
    uint64_t forward, back;
};

/* A chunk in a bin. */
struct free_chunk {
    struct chunk_header header;
    struct links links;
    struct links by_size;
};

/* The block of a chunk in a tcache.  A fastbin uses `next` alone, and points to chunks, not blocks. */
struct cache_entry {
    uint64_t next;
    uint64_t key;
};

enum { BINS = 127, FASTBINS = 10, NONCONTIGUOUS = 2 };

/* An arena is this, then perhaps fastbins, then its body. */
struct arena_head {
    uint32_t lock;
    uint32_t flags;
};

enum {
    HEAD_WITHOUT_FASTBINS = sizeof(struct arena_head),
    HEAD_WITH_FASTBINS = HEAD_WITHOUT_FASTBINS + FASTBINS * sizeof(uint64_t),
    HEAD_WITH_FASTBIN_FLAG = HEAD_WITH_FASTBINS + sizeof(uint64_t),
};

struct arena_body {
    uint64_t top;
    uint64_t last_remainder;
    struct links bins[BINS]; /* each is linked as if it were a chunk's; the last is never used */
    uint32_t bin_map[4];
    uint64_t next;
    uint64_t next_free;
    uint64_t tail[3]; /* the count of attached threads, if there is one; system memory; its peak */
};

/* Opens each heap of an arena other than the main one. */
struct heap_info {
    uint64_t arena;
    uint64_t previous;
    uint64_t size;
    uint64_t accessible_size;
};

enum {
    HEAP_INFO_SHORT = sizeof(struct heap_info),
    HEAP_INFO_LONG = 48,
    HEAP_ALIGNMENT = 8 << 20, /* the least: four huge pages.  It is 64 MiB without them. */
};

/* The middle of malloc's parameters is these two, with padding between them in some releases. */
struct mapping_counts {
    int32_t now, limit, peak;
    int32_t fixed_threshold; /* set by any mallopt of a limit or threshold */
};

struct mapping_bytes {
    uint64_t now, peak;
    uint64_t heap_base[2]; /* in the second, if the first is an unused statistic */
};

enum { DEFAULT_MAPPED_LIMIT = 65536, TCACHE_SMALL_BINS = 64, TCACHE_MOST_BINS = 76 };

/* A tcache is a block: a count for each bin, then each bin's first entry. */
struct tcache_shape {
    unsigned bins;
    unsigned count_size;
    bool counts_room; /* a count is how many more would fit */
};

enum tcache_key { KEY_NONE, KEY_OWNER, KEY_RANDOM };

struct traits {
    unsigned arena_head; /* one of HEAD_*; 0 until an arena is found */
    unsigned heap_info;  /* one of HEAP_INFO_*; 0 until a heap is found */
    bool counts_threads;
    const struct tcache_shape *tcache; /* NULL until one is found */
    bool safe_linking;                 /* a cache's link is XORed with the page number of its own address */
    enum tcache_key key_kind;
    uint64_t key;
};

static inline uint64_t chunk_size(uint64_t field)
{
    return field & ~(uint64_t)CHUNK_FLAGS;
}
