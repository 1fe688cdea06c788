/* An index of the heap for a leak scan: every slot numbered in address order, and the ranges of memory that
 * the allocator owns, which are not roots.  It holds only while the heap is locked and the other threads are
 * stopped. */
#pragma once

#include "libmcheck/format/view.h"
#include "libmcheck/leaks/memory.h"
#include "libmcheck/rt/unwind/module.h"

enum owned_kind { OWNED_HEAP, OWNED_MAPPED, OWNED_OTHER };

struct owned_range {
    uintptr_t start, end;
    enum owned_kind kind;
    uintptr_t record; /* of the heap, or of a mapped block's span */
};

struct counted_span {
    uintptr_t base, end; /* of its slots */
    uint32_t first;      /* the number of its first slot */
    bool protected;      /* some page of it cannot be read directly */
    struct span_view view;
};

/* It lies at the start of one mapping with all its tables, which is one of the owned ranges.  Its user unmaps
 * it. */
struct census {
    size_t length;
    struct view view;
    struct marker marker;
    struct owned_range *owned; /* by address */
    size_t owned_count;
    struct counted_span *spans; /* by address */
    size_t span_count;
    const struct counted_span *recent; /* of the last look-up, since the next is likely to be there too */
    struct own_memory memory;
    void *root_source; /* the caller's, for the marker's scan_roots */
};

/* `scratch` is one more range that is not a root.  Returns NULL if there is no memory, or if the heap's
 * records are damaged.  The marker is ready but for its scan_roots, and has the slots that are roots. */
struct census *census_take(const void *scratch, size_t scratch_length);

/* The last span that starts at or below `address`, or else the first. */
struct counted_span *census_span_near(const struct census *census, uintptr_t address);

/* Notes that this range is inaccessible, so that blocks in it are read through the kernel. */
void census_protect(struct census *census, uintptr_t start, uintptr_t end);

struct block_record census_block(struct census *census, uint32_t number);
