/* What the parts of the tcmalloc reader share. */
#pragma once

#include "cli/heaps/slabs/page_map.h"
#include "cli/heaps/slabs/records.h"
#include "cli/heaps/slabs/slabs.h"
#include "cli/heaps/slabs/threads.h"
#include "cli/heaps/tcmalloc/layout.h"

/* The table of size classes [SizeMap].  Class 0 stands for a large block. */
struct size_classes {
    unsigned count, capacity;
    uint32_t batch_lengths[MAX_CLASSES], sizes[MAX_CLASSES];
    uint64_t pages[MAX_CLASSES];
};

struct tcmalloc {
    struct heap_model *heap;
    const struct target *target;
    const struct target_module *module;
    struct size_classes classes;
    uint64_t central_address;
    const struct central_record *central; /* for each class */
    struct page_map page_map;
    GArray *caches; /* the addresses of the thread caches */
    GArray *leaves; /* the addresses of the page map's leaves */
    struct slabs slabs;
    struct activity activity;
};

static inline uint64_t thread_cache_size(const struct tcmalloc *tcmalloc)
{
    return tcmalloc->classes.capacity * sizeof(struct thread_list) + WORDS_AFTER_LISTS * sizeof(uint64_t);
}

/* locate.c: each step needs those before it. */
bool tcmalloc_find_classes(struct tcmalloc *tcmalloc);
bool tcmalloc_find_central_lists(struct tcmalloc *tcmalloc);
bool tcmalloc_find_page_map(struct tcmalloc *tcmalloc);
void tcmalloc_find_caches(struct tcmalloc *tcmalloc);

/* spans.c */
void tcmalloc_read_spans(struct tcmalloc *tcmalloc);

/* own_memory.c */
void tcmalloc_hide_stand_in(struct tcmalloc *tcmalloc);
void tcmalloc_book_metadata(const struct tcmalloc *tcmalloc);
void tcmalloc_own_profiler_tables(const struct tcmalloc *tcmalloc);

/* lists.c */
void tcmalloc_follow_lists(struct tcmalloc *tcmalloc);
