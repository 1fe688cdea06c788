/* What the parts of the jemalloc reader share. */
#pragma once

#include "cli/heaps/jemalloc/layout.h"
#include "cli/heaps/slabs/page_map.h"
#include "cli/heaps/slabs/records.h"
#include "cli/heaps/slabs/slabs.h"
#include "cli/heaps/slabs/threads.h"

/* A mapping of metadata. */
struct base_mapping {
    uint64_t start, end;
    uint64_t used_end;
    uint64_t older;     /* the mapping before it in its arena's list, or 0 */
    uint64_t arena;     /* in the oldest, the address of the arena's record, if it was found */
    uint64_t arena_end; /* and where its pointer to this list is, which comes after its ring of caches */
    uint16_t arena_id;
};

/* One copy of jemalloc.  A process may have several, since programs link it in under other names. */
struct instance {
    const struct target_module *module;
    const struct class_record *classes; /* the small ones */
    unsigned class_count;
    struct page_map tree; /* its root is 0 if it was not found */
};

struct jemalloc {
    struct heap_model *heap;
    const struct target *target;
    GArray *bases; /* of struct base_mapping, by address */
    struct instance instance;
    const struct jemalloc_layout *layout;
    struct slabs slabs;
    struct activity activity;
};

static inline struct base_mapping *base_at(const struct jemalloc *jemalloc, uint64_t address)
{
    return RANGE_AT(jemalloc->bases, struct base_mapping, address);
}

/* The address of the record that an entry of the tree names. */
static inline uint64_t entry_record(uint64_t entry)
{
    return entry % ADDRESS_LIMIT / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
}

/* locate.c */
void jemalloc_find_bases(struct jemalloc *jemalloc);
void jemalloc_find_instance(struct jemalloc *jemalloc);
void jemalloc_find_arenas(struct jemalloc *jemalloc);

/* extents.c */
const struct jemalloc_layout *jemalloc_choose_layout(const struct jemalloc *jemalloc);
void jemalloc_read_extents(struct jemalloc *jemalloc);

/* caches.c */
void jemalloc_read_caches(struct jemalloc *jemalloc);
