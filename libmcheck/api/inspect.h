/* Handing our records to the program, as the public header describes them. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/include/heapward/mcheck.h"
#include "libmcheck/rt/base.h"

#include <string.h>

/* It takes no lock. */
struct mcheck_block block_facts(const struct block_record *record);

/* The public structs may grow, so the program says how large its own are.  This writes exactly `their_size`
 * bytes: as much of ours as fits, and then zeros. */
static inline void copy_sized(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    memcpy(theirs, ours, min_size(their_size, our_size));
    if (their_size > our_size)
        memset((char *)theirs + our_size, 0, their_size - our_size);
}
