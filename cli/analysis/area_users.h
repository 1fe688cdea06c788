/* Who points into anonymous memory.  The kernel does not record what a mapping is for, but the variables and
 * blocks that point into it usually tell. */
#pragma once

#include "cli/analysis/mappings.h"

enum user_kind { USER_GLOBAL, USER_STACK, USER_BLOCKS };

/* A variable, a stack, or the live blocks of one site or type. */
struct area_user {
    enum user_kind kind;
    const char *name; /* interned */
    uint64_t pointers;
    uint64_t blocks;
    uint64_t sample; /* the block that has the most pointers, or else the address of the first pointer */
    uint64_t sample_pointers;
};

enum { AREA_USERS = 3 };

/* Those with the most pointers come first. */
struct area_users {
    size_t count;
    struct area_user list[AREA_USERS];
};

/* A table of struct area_users by struct area, for the anonymous areas that are not tiny. */
GHashTable *area_users_find(const struct heap_model *heap, const struct mappings *mappings);

/* Those that point into the anonymous pages that were not resident in `earlier`. */
struct area_users area_users_of_growth(const struct heap_model *heap, const struct mappings *mappings,
                                       const struct target *earlier);
