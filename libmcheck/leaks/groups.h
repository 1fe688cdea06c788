/* Lost blocks, gathered into the groups that are reported: one for each allocating stack, and among indirect
 * leaks, for each stack of the lost blocks that hold them. */
#pragma once

#include "libmcheck/leaks/census.h"

struct leak_group {
    struct block_record sample;
    struct block_record holder; /* of the sample; its state is BLOCK_NONE for a direct leak */
    uint64_t blocks, bytes;
};

struct leak_groups {
    struct leak_group *list; /* NULL if nothing is lost */
    size_t count;
    size_t length; /* of the list's mapping, which the caller unmaps */
    enum moment moment;
};

/* Copies the lost blocks out of a census that has been marked.  False if memory has run out. */
bool leak_groups_gather(struct leak_groups *groups, struct census *census);

/* Reports the direct leaks first, and then the largest.  Returns how many were not suppressed.  Other threads
 * may be running again. */
size_t leak_groups_report(struct leak_groups *groups);
