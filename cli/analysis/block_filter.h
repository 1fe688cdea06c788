/* Which blocks `heapward blocks` lists.  A block must pass every test that is set. */
#pragma once

#include "cli/heaps/heap.h"

struct block_filter {
    enum block_state state; /* BLOCK_NONE for either */
    uint64_t min_size, max_size;
    uint64_t from, to;   /* the block reaches into [from, to) */
    uint32_t arena;      /* or ANY_ARENA, or THE_POOL */
    const char *site;    /* part of a function, file or MODULE+0xOFFSET in its allocating stack; or NULL */
    const char *context; /* its memory context's name or number, or NULL */
    const char *text;    /* bytes that it contains, or NULL */
    uint64_t limit;      /* how many to select; all are counted */
};

#define ANY_ARENA UINT32_MAX
#define THE_POOL (UINT32_MAX - 1)

struct block_selection {
    GArray *indices;        /* of uint32_t, rising */
    uint64_t blocks, bytes; /* of all that pass */
};

struct block_selection blocks_select(const struct heap_model *heap, const struct block_filter *filter);
