/* One list of a tcache or of an arena's fastbins. */
#pragma once

#include "cli/heaps/glibc/state.h"

struct list {
    struct owner *owner; /* of a tcache's list; NULL for a fastbin */
    struct arena *arena; /* of a fastbin */
    unsigned bin;
    uint64_t head;  /* where the link to the first entry is */
    uint64_t first; /* that link */
    int64_t count;  /* how many entries it should have; negative if unknown */
};

static inline uint64_t chunk_of(const struct list *list, uint64_t link)
{
    return list->owner ? link - CHUNK_HEADER : link;
}

/* Undoes safe-linking on the link in `chunk`. */
static inline uint64_t reveal(uint64_t chunk, uint64_t link)
{
    return link ^ ((chunk + CHUNK_HEADER) >> SAFE_LINK_SHIFT);
}

/* Sets the traits that say how links and keys are written, from an array of every struct list. */
void glibc_detect_encoding(struct glibc *glibc, const GArray *lists);
