/* The walk over the chunks, as walk.c, which books them, shares it with recover.c, which gets past whatever
 * interrupts them.  Both book in address order. */
#pragma once

#include "cli/base/progress.h"
#include "cli/heaps/glibc/chunks.h"

enum {
    EXACT_CLASSES = CHUNK_LARGE / CHUNK_ALIGNMENT + 1, /* then one for each power of two */
    CLASSES = EXACT_CLASSES + 64,
    PREFETCH_DISTANCE = 2048,
    WINDOW_SIZE = 16 << 20, /* how often the progress meter hears from us */
    /* Blocks are said to pin free memory if there is this much of it for each. */
    PINNED_PER_BLOCK = 64 << 10,
};

struct chunk {
    uint64_t address;
    uint64_t field; /* the size, with its flags */
};

struct walk {
    struct glibc *glibc;
    bool adopts_tcaches, adopted;
    struct heap_accounts classes[CLASSES];
    struct progress progress;
    uint64_t done;

    const struct run *run;
    struct heap_region region;
    struct heap_pinning pinning; /* the few live blocks above much free memory, so far */
    uint64_t live_at_last_hole, last_live;

    const uint8_t *window; /* the memory at `window_start`, so that most reads need no look-up */
    uint64_t window_start, window_size;
};

bool walk_move_window(struct walk *walk, uint64_t address);

/* NULL if it is not in the core. */
HOT_INLINE const struct chunk_header *header_at(struct walk *walk, uint64_t address)
{
    if (unlikely(address - walk->window_start >= walk->window_size) && !walk_move_window(walk, address))
        return NULL;
    const uint8_t *bytes = walk->window + (address - walk->window_start);
    __builtin_prefetch((const void *)((uintptr_t)bytes + PREFETCH_DISTANCE));
    return (const struct chunk_header *)(const void *)bytes;
}

void walk_open_region(struct walk *walk, uint64_t start);
void walk_close_region(struct walk *walk, uint64_t end);
void walk_book_free(struct walk *walk, uint64_t chunk, uint64_t size);
/* As live, or as cached if it is marked. */
void walk_book_used(struct walk *walk, uint64_t chunk, uint64_t size);
/* For a chunk whose next header is lost: its links tell whether it is free.  Returns whether it is live. */
bool walk_book_by_links(struct walk *walk, uint64_t chunk, uint64_t size);

/* Each of these returns where to go on. */

/* `chunk` looked sound, but the header after it is not, or contradicts it.  `before` is the block below. */
uint64_t recover_from_mismatch(struct walk *walk, struct block_record before, struct chunk chunk,
                               struct chunk_header next);
uint64_t recover_from_bad_header(struct walk *walk, uint64_t chunk);
/* The header at `address` is not in the core. */
uint64_t recover_from_gap(struct walk *walk, uint64_t address);
uint64_t recover_from_fence(struct walk *walk, uint64_t fence);
