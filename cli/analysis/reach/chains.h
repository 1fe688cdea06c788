/* What keeps a block alive: the shortest chain of pointers to it, and everything that points to it. */
#pragma once

#include "cli/analysis/reach/root_place.h"
#include "cli/analysis/survey.h"

struct link {
    uint32_t block;
    uint64_t entry; /* how far into the block the pointer to it points */
    uint64_t exit;  /* where the pointer to the next block lies in it; 0 in the last */
};

struct chain {
    struct root_place root;
    GArray *links; /* of struct link, from the root's block to the one asked about; empty if there is none */
};

struct referrer {
    uint32_t block;         /* NO_BLOCK for a root */
    struct root_place root; /* for a root */
    uint64_t address;       /* of the pointer; 0 in a register */
    uint64_t entry;
};

typedef struct references {
    uint32_t block;
    bool sure; /* if not, what is missing may point to the block too */
    /* From a global if there is such a chain, since a stack or a register may be holding a stale value. */
    struct chain chain;
    struct chain shorter; /* from another kind of root, where that is shorter */
    GArray *referrers;    /* of struct referrer: roots, then live blocks by address */
    uint64_t referrer_count;
} References;

/* `block` may be free: its chain then ends in a dangling pointer.  A `limit` of 0 keeps every referrer. */
struct references *references_find(const struct survey *survey, uint32_t block, size_t limit);
void references_free(struct references *references);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(References, references_free)
