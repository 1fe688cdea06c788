/* Reading memory as words that may be pointers: the inner loop of every question about references. */
#pragma once

#include "cli/heaps/heap.h"
#include "cli/target/target.h"
#include "libmcheck/format/mark.h"

typedef uint64_t __attribute__((aligned(1), may_alias)) memory_word;

/* Visits the parts of a range that are in the core, in runs of aligned words:
 *     for (word_runs_over(&runs, start, end); word_runs_next(&runs);) */
struct word_runs {
    const struct target *target;
    const struct segment *recent; /* spares most blocks a search; NULL at first */
    uint64_t next, end;

    uint64_t address; /* of the current run */
    const memory_word *words;
    size_t count;
};

/* Holes are skipped only in ranges this long.  In shorter ones, reading the zeros is cheaper. */
enum { SPARSE_RANGE = 256 << 10 };

bool word_runs_search(struct word_runs *runs);

static inline void word_runs_over(struct word_runs *runs, uint64_t start, uint64_t end)
{
    uint64_t padding = -start % sizeof(memory_word);
    runs->next = end - start > padding ? start + padding : end;
    runs->end = end;
}

static inline void word_runs_over_block(struct word_runs *runs, const struct blocks *blocks, uint32_t block)
{
    word_runs_over(runs, blocks->addresses[block], blocks->addresses[block] + blocks_size(blocks, block));
}

/* Makes a run of the range from `runs->next` to `end`, which are both in `runs->recent`. */
static inline void word_runs_take(struct word_runs *runs, uint64_t end)
{
    runs->address = runs->next;
    runs->words = (const memory_word *)(runs->recent->bytes + (runs->next - runs->recent->start));
    runs->count = (end - runs->next) / sizeof(memory_word);
    runs->next = end;
}

static inline bool word_runs_next(struct word_runs *runs)
{
    const struct segment *recent = runs->recent;
    if (runs->next >= runs->end)
        return false;
    if (G_UNLIKELY(!recent || runs->next < recent->start || runs->end > recent->start + recent->present ||
                   runs->end - runs->next >= SPARSE_RANGE))
        return word_runs_search(runs);
    word_runs_take(runs, runs->end);
    return true;
}

static inline uint64_t word_runs_address(const struct word_runs *runs, size_t index)
{
    return runs->address + index * sizeof(memory_word);
}

/* The block, live or free, that `word` points to, or NO_BLOCK. */
static inline uint32_t pointer_target(const struct blocks *blocks, uint64_t word)
{
    if (word - blocks->lowest >= blocks->extent)
        return NO_BLOCK;
    uint32_t block = blocks_at_or_below(blocks, word);
    return mark_points_into(word - blocks->addresses[block], blocks_size(blocks, block)) ? block : NO_BLOCK;
}
