/* What is at an address: a block or its edge, a stack, a global, some other mapping, or nothing. */
#pragma once

#include "cli/heaps/heap.h"
#include "cli/target/target.h"

enum location_kind {
    LOCATION_BLOCK,
    LOCATION_NEAR_BLOCK, /* just before or after one */
    LOCATION_HEAP,       /* the allocator's, but near no block */
    LOCATION_STACK,
    LOCATION_GLOBAL,
    LOCATION_CODE,
    LOCATION_MAPPING,
    LOCATION_UNMAPPED,
};

struct location {
    uint64_t address;
    enum location_kind kind;
    const struct segment *segment; /* each pointer is NULL where it does not apply */
    const struct target_module *module;
    const struct thread *thread; /* whose stack it is in, or just beyond */
    struct global global;        /* if `global.name` is set */
    uint32_t block;              /* or NO_BLOCK */
    int64_t offset;              /* from the start of the block or the global */
};

/* `heap` was read with HEAP_BLOCKS, or is NULL. */
struct location locate(const struct target *target, const struct heap_model *heap, uint64_t address);

/* As JSON has it: "near-block". */
const char *location_kind_name(enum location_kind kind);
