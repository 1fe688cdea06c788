/* Reads the block in one of mallocng's slots, and checks it as free() would. */
#pragma once

#include "cli/heaps/musl/state.h"

enum slot_state {
    SLOT_SOUND,
    SLOT_FREED,       /* by its header */
    SLOT_HOLDS_GROUP, /* by its header */
    SLOT_UNREADABLE,  /* a page with its header or its end is not in the core */
    SLOT_BAD_HEADER,
    SLOT_OVERFLOWED,
    SLOT_FOOTER_LOST, /* overflowed so far that its size is not known */
};

struct slot_reading {
    enum slot_state state;
    uint64_t address, size; /* of the block; as much of the slot as it could be, if they are not known */
    uint64_t damage;        /* the first byte that is known to be wrong */
};

/* A group's memory. */
struct group_view {
    const struct target *target;
    const struct group *group;
    const uint8_t *bytes; /* NULL unless all of it is in the core */
};

static inline uint64_t slot_start(const struct group *group, unsigned index)
{
    return group->start + MUSL_UNIT + index * group->stride;
}

struct slot_reading musl_read_slot(const struct group_view *view, unsigned index);
