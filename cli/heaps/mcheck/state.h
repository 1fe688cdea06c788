/* The state of one reading of libmcheck's heap, and its steps.  The layout's logic is in libmcheck/format/;
 * this reader finds the records in a core, and books what they say. */
#pragma once

#include "cli/heaps/reader.h"
#include "libmcheck/format/verify.h"

/* A heap, or a mapped block. */
struct extent {
    uint64_t start;
    uint64_t record; /* the address of its header, or of its span's record */
    bool is_mapped;
};

struct mcheck {
    struct heap_model *heap;
    const struct target *target;
    unsigned parts;
    struct view view;
    struct verifier verifier;

    const struct root *root; /* NULL if it is not in the core */
    bool has_other_version;  /* a record is of a format that is not ours */
    uint32_t other_version;
    uint64_t slots_left;  /* the most that the core has room for; records that claim more are damaged */
    GArray *extents;      /* of struct extent, by start */
    GHashTable *classes;  /* of struct heap_class, by size */
    GHashTable *contexts; /* of struct heap_context, by number */
    bool arena_seen[MAX_ARENAS + 1], arena_corrupt[MAX_ARENAS + 1];
};

/* locate.c: the root, and every heap and mapped block. */
void mcheck_locate(struct mcheck *mcheck);

/* For a record that did not open: a missing one is a gap, and an invalid one a finding too. */
void mcheck_lose(struct mcheck *mcheck, enum reading reading, uint64_t address, uint16_t arena,
                 const char *structure);

/* book.c: accounts, blocks and findings. */
void mcheck_book_extents(struct mcheck *mcheck);

/* The record at `address`, or NULL if it is misaligned or not in the core. */
static inline const void *mcheck_record(const struct mcheck *mcheck, uint64_t address, size_t size)
{
    return is_aligned(address, sizeof(uint64_t)) ? target_bytes(mcheck->target, address, size) : NULL;
}
