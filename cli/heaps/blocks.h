/* The blocks of a heap, in address order, in flat arrays.  A block is known by its index.  No two blocks
 * overlap, and no two start in the same 8 bytes, so a bitmap of starts and a population count find one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libmcheck/format/finding.h"

#define NO_BLOCK UINT32_MAX

/* Where a block is.  Everything but PLACE_LIVE is free. */
enum block_place {
    PLACE_LIVE,
    PLACE_FREE, /* in its arena: a free slot or span, or a chunk in a bin */
    PLACE_TCACHE,
    PLACE_FASTBIN,
    PLACE_CACHED, /* in any other cache, such as libmcheck's magazines and quarantine */
    PLACES
};

/* One block, gathered from the arrays. */
struct heap_block {
    uint64_t address;
    uint64_t size;         /* as requested if the allocator records that, else usable */
    uint32_t allocated_at; /* for resolve.h; 0 is unknown */
    uint32_t freed_at;
    uint32_t context; /* the memory context's number, or 0 */
    uint8_t place;    /* enum block_place */
    uint8_t family;   /* enum family; FAMILY_MALLOC where the allocator does not record it */
};

enum {
    BLOCK_CELL_SHIFT = 6, /* a cell of the bitmap has a bit for each of 64 steps */
    BLOCK_PLACE_MASK = 0x0f,
    BLOCK_FAMILY_SHIFT = 4,
};

#define BLOCK_SIZE_HUGE UINT32_MAX

struct block_cell {
    uint64_t starts; /* the steps in which a block starts */
    uint32_t before; /* how many blocks start below this cell */
} __attribute__((packed, aligned(4)));

/* A run of blocks that start close together. */
struct block_zone {
    uint64_t base; /* the address of its first cell */
    uint64_t first_cell;
    uint64_t cell_count;
};

struct blocks {
    uint32_t count; /* live and free */
    uint64_t *addresses;
    uint32_t *sizes;        /* BLOCK_SIZE_HUGE stands for an entry in `huge`: use blocks_size() */
    uint8_t *tags;          /* place and family */
    uint32_t *allocated_at; /* each of these three is NULL if no block has one */
    uint32_t *freed_at;
    uint32_t *contexts;

    uint64_t lowest, extent; /* every block, and its end, is in [lowest, lowest + extent) */
    unsigned step_shift;     /* log2 of a step: 16 bytes, or 8 if two blocks start in the same 16 */
    struct block_zone *zones;
    size_t zone_count;
    struct block_cell *cells;
    GHashTable *huge;
    size_t capacity;
};

uint64_t blocks_huge_size(const struct blocks *blocks, uint32_t index);
struct heap_block blocks_get(const struct blocks *blocks, uint32_t index);

static inline uint64_t blocks_size(const struct blocks *blocks, uint32_t index)
{
    uint32_t size = blocks->sizes[index];
    return G_LIKELY(size != BLOCK_SIZE_HUGE) ? size : blocks_huge_size(blocks, index);
}

static inline bool blocks_is_live(const struct blocks *blocks, uint32_t index)
{
    return (blocks->tags[index] & BLOCK_PLACE_MASK) == PLACE_LIVE;
}

static inline uint32_t blocks_site(const struct blocks *blocks, uint32_t index)
{
    return blocks->allocated_at ? blocks->allocated_at[index] : 0;
}

/* The builtin is a library call on baseline x86-64. */
static inline uint32_t blocks_count_bits(uint64_t bits)
{
    bits -= (bits >> 1) & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
    return (uint32_t)((((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56);
}

/* The last block that starts at or below `address`, or NO_BLOCK.  The next one, if any, starts above it. */
static inline uint32_t blocks_at_or_below(const struct blocks *blocks, uint64_t address)
{
    if (blocks->count == 0 || address < blocks->lowest)
        return NO_BLOCK;
    const struct block_zone *zone = blocks->zones;
    for (size_t left = blocks->zone_count; left > 1; left -= left / 2)
        zone += zone[left / 2].base <= address ? left / 2 : 0;

    uint64_t number = (address - zone->base) >> (blocks->step_shift + BLOCK_CELL_SHIFT);
    unsigned steps_above = 63 - (unsigned)((address >> blocks->step_shift) & 63);
    if (number >= zone->cell_count) {
        number = zone->cell_count - 1;
        steps_above = 0;
    }
    const struct block_cell *cell = &blocks->cells[zone->first_cell + number];
    uint32_t index = cell->before + blocks_count_bits(cell->starts << steps_above) - 1;
    return G_LIKELY(blocks->addresses[index] <= address) ? index : index - 1;
}

/* The block, live or free, that `address` points into (or at, if it is empty), or NO_BLOCK. */
static inline uint32_t blocks_find(const struct blocks *blocks, uint64_t address)
{
    if (address - blocks->lowest >= blocks->extent)
        return NO_BLOCK;
    uint32_t index = blocks_at_or_below(blocks, address);
    uint64_t offset = address - blocks->addresses[index];
    return offset == 0 || offset < blocks_size(blocks, index) ? index : NO_BLOCK;
}

/* For an address in no block: the nearest one, or NO_BLOCK if none is within `reach` bytes. */
uint32_t blocks_nearest(const struct blocks *blocks, uint64_t address, uint64_t reach);

/* Building, for the readers and for tests: start from zeros, add blocks in address order, then index.
 * A block that breaks the invariant is refused, as is one for which there is no memory. */
bool blocks_add(struct blocks *blocks, const struct heap_block *block);
void blocks_index(struct blocks *blocks);
void blocks_clear(struct blocks *blocks);

const char *block_place_name(enum block_place place);
