/* How format/ reads a heap: through a view, which may be of this process, a core or a stopped process.
 * Whatever a view returns is checked before it is believed. */
#pragma once

#include "libmcheck/format/layout.h"

struct view {
    /* All `size` bytes at `address`, good for as long as the view is; NULL if any is unavailable. */
    const void *(*read)(void *context, uint64_t address, size_t size);
    void *context;

    /* Set by root_open, or for a heap that is read alone by heap_open. */
    uint32_t version;
    struct patterns patterns;
    const struct site *sites; /* NULL leaves every site unknown */
    size_t site_count;
};

enum reading {
    READ_OK,
    READ_MISSING, /* the view does not have the bytes */
    READ_INVALID, /* they are not what they should be */
    READ_NEWER,   /* they are of a later format */
};

/* A record with its tables, all checked to be in bounds.  `record` is a copy. */
struct heap_view {
    uint64_t address;
    struct heap record;
    const uint32_t *span_at;
    const uint64_t *used_map, *dirty_map;
};

struct span_view {
    const struct view *view;
    uint64_t address;
    uint16_t arena; /* or NO_ARENA */
    const uint32_t *words;
    const struct slot_detail *details;
    const uint64_t *free_map;
    const uint8_t *slots; /* the first slot's bytes, if the view has the whole span in one piece */
    struct span record;
};

/* Checks that a root record lies at `address`, and gives the view its patterns and sites. */
enum reading root_open(struct view *view, uint64_t address, const struct root **root);

/* Checks that a heap starts at `address`, and gives the view its patterns. */
enum reading heap_open(struct view *view, uint64_t address, struct heap_view *heap);

/* The address of the record of the first span that starts at or after `*granule`, which is moved to it.
 * Returns 0 after the last. */
uint64_t heap_next_span(const struct heap_view *heap, uint32_t *granule);

/* `heap` is NULL for a mapped block. */
enum reading span_open(const struct view *view, const struct heap_view *heap, uint64_t address,
                       struct span_view *span);

/* The block that slot `index` holds or last held, given its word.  Its state is BLOCK_NONE for a slot that
 * has held none, is busy, or has an impossible word. */
struct block_record span_block(const struct span_view *span, size_t index, uint32_t word);

/* The slot that `address` lies in; the first or the last for an address outside them all. */
size_t span_nearest_slot(const struct span_view *span, uint64_t address);

/* `size` bytes at `offset` from the first slot (negative in the lead-in), or NULL. */
const uint8_t *span_bytes(const struct span_view *span, int64_t offset, size_t size);
