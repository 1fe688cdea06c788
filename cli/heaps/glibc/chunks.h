/* Judging chunks: what a header says that a chunk is, and whether a free one is linked as it should be. */
#pragma once

#include "cli/heaps/glibc/state.h"

enum role { ROLE_INVALID, ROLE_CHUNK, ROLE_TOP, ROLE_FENCE };

/* No ordinary chunk ends above this. */
static inline uint64_t run_limit(const struct run *run)
{
    return run->top ? run->top : run->end - CHUNK_MINIMUM;
}

/* The bits that are clear in every size field of the run. */
static inline uint64_t run_forbidden_bits(const struct run *run)
{
    return CHUNK_ALIGNMENT / 2 | IS_MAPPED | (run->arena->is_main ? NON_MAIN_ARENA : 0);
}

/* What the chunk at `chunk` is, if its size field holds `field`. */
enum role glibc_chunk_role(const struct run *run, uint64_t chunk, uint64_t field);

/* Whether the header after a chunk of `size` bytes agrees with it: by recording its size, if it is free,
 * and otherwise by the chunk's having the flag of its arena. */
static inline bool headers_agree(const struct run *run, uint64_t field, const struct chunk_header *next)
{
    if (next->size & PREVIOUS_IN_USE)
        return run->arena->is_main || (field & NON_MAIN_ARENA);
    return next->previous_size == chunk_size(field);
}

/* Whether both neighbours in a bin point back to the chunk. */
bool glibc_is_linked(const struct glibc *glibc, uint64_t chunk);

/* Raises a suspicion if the links of this free chunk were written to. */
void glibc_check_links(struct glibc *glibc, const struct run *run, uint64_t chunk, uint64_t size);

/* The same for the heads of an arena's bins. */
void glibc_check_bins(struct glibc *glibc, struct arena *arena);

/* The first address in [from, to) from which sound chunks follow one another; `to` if there is none. */
uint64_t glibc_find_sound_chunk(const struct glibc *glibc, const struct run *run, uint64_t from, uint64_t to);
