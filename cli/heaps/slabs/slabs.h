/* A heap made of slabs, as jemalloc's and tcmalloc's are: runs of pages, each cut into slots of one size,
 * with the records kept elsewhere.  A large block is a slab of one slot.  A reader adds the slabs in address
 * order, marks the slots that are free, and books them all. */
#pragma once

#include "cli/heaps/reader.h"
#include "cli/heaps/slabs/threads.h"

enum slab_use {
    SLAB_SMALL,      /* slots of one of the allocator's size classes */
    SLAB_LARGE,      /* one block */
    SLAB_IDLE,       /* free pages that the allocator still holds */
    SLAB_RELEASED,   /* free pages that it has given back, or never used */
    SLAB_UNREADABLE, /* in use, but we cannot tell how */
};

/* Beside enum block_place: a slot that the allocator took for itself, which is overhead and no block. */
enum { PLACE_INTERNAL = PLACES };

struct slab {
    uint64_t start, end;
    uint64_t record; /* the address of the allocator's record */
    uint64_t first;  /* the address of slot 0; the slots lie within the slab */
    uint64_t slot_size;
    size_t first_place; /* in slabs.places */
    uint32_t slot_count;
    uint16_t arena;
    uint8_t size_class; /* the allocator's number for it */
    uint8_t use;        /* enum slab_use */
};

struct slabs {
    GArray *table;   /* of struct slab, by address */
    uint8_t *places; /* an enum block_place, or PLACE_INTERNAL, for each slot */
    size_t slot_count;
};

/* One slot.  `slab` is NULL if there is none. */
struct slot {
    const struct slab *slab;
    uint64_t address;
    uint8_t *place;
};

void slabs_init(struct slabs *slabs);
void slabs_clear(struct slabs *slabs);

/* `slab` must lie above all that were added before. */
void slabs_add(struct slabs *slabs, const struct slab *slab);

/* Call this after the last slabs_add().  Every slot starts out live. */
void slabs_make_places(struct slabs *slabs);

static inline const struct slab *slabs_get(const struct slabs *slabs, guint index)
{
    return &g_array_index(slabs->table, struct slab, index);
}

static inline uint8_t *slab_places(const struct slabs *slabs, const struct slab *slab)
{
    return slabs->places + slab->first_place;
}

/* The slot that `address` points into.  `likely`, which may be NULL, is tried before the table. */
struct slot slabs_find(const struct slabs *slabs, const struct slab *likely, uint64_t address);

/* The slot as a finding names it. */
struct block_record slot_block(struct slot slot);

/* Fills in the heap's regions and classes, and its blocks if `parts` asks for them. */
void slabs_book(const struct slabs *slabs, struct heap_model *heap, unsigned parts);

/* Lists the large blocks that malloc may be about to return: until then it holds only their records. */
void slabs_list_in_flight(const struct slabs *slabs, struct heap_model *heap, struct activity *activity);
