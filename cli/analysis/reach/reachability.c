#include "cli/analysis/reach/reachability.h"

#include "cli/base/array.h"
#include "cli/base/progress.h"

_Static_assert(NO_BLOCK == MARK_NO_BLOCK, "a block's index is its number for the marker");

struct walk {
    struct blocks blocks; /* a copy, which spares the inner loop a load */
    struct word_runs runs;
    struct progress *progress;
    uint64_t scanned;
};

static uint32_t find_block(void *context, uint64_t address)
{
    const struct walk *walk = context;
    /* A block mostly points into its own segment, and its targets are read next. */
    const struct segment *recent = walk->runs.recent;
    if (recent && address - recent->start < recent->present)
        __builtin_prefetch(recent->bytes + (address - recent->start));
    return pointer_target(&walk->blocks, address);
}

static void scan_block(struct marker *marker, uint32_t block)
{
    struct walk *walk = marker->context;
    if (++walk->scanned % BLOCKS_A_STEP == 0)
        progress_update(walk->progress, MIN(walk->scanned, walk->blocks.count));
    for (word_runs_over_block(&walk->runs, &walk->blocks, block); word_runs_next(&walk->runs);)
        mark_words(marker, walk->runs.words, walk->runs.count * sizeof(memory_word));
}

static void mark_pooled(const struct survey *survey, struct marker *marker, struct rows *pooled)
{
    const struct blocks *blocks = &survey->heap->blocks;
    const char *name = NULL;
    for (uint32_t block = 0, context = 0; block < blocks->count; block++) {
        if (marker->marks[block] != MARK_UNSEEN || blocks->contexts[block] == 0)
            continue;
        if (context != blocks->contexts[block]) {
            context = blocks->contexts[block];
            name = survey_context_name(survey, context);
        }
        rows_add(pooled, name, 1, (int64_t)blocks_size(blocks, block))->sample = blocks->addresses[block];
        mark_block(marker, block);
    }
}

uint8_t *reachability_mark(const struct survey *survey, struct rows *pooled)
{
    const struct blocks *blocks = &survey->heap->blocks;
    g_auto(Progress) progress = progress_start("Following pointers", blocks->count);
    g_autofree uint32_t *pending = ARRAY_OF(uint32_t, blocks->count);
    struct walk walk = {.blocks = *blocks, .runs.target = survey->heap->target, .progress = &progress};
    struct marker marker = {
        .count = blocks->count,
        .lowest = blocks->lowest,
        .highest = blocks->lowest + blocks->extent,
        .context = &walk,
        .find = find_block,
        .scan = scan_block,
        .marks = ARRAY_OF(uint8_t, blocks->count),
        .pending = pending,
    };
    for (uint32_t block = 0; block < blocks->count; block++)
        marker.marks[block] = blocks_is_live(blocks, block) ? MARK_UNSEEN : MARK_IGNORED;

    for (size_t i = 0; i < survey->roots->len; i++) {
        const struct root_run *run = &g_array_index(survey->roots, struct root_run, i);
        mark_words(&marker, run->words, run->count * sizeof *run->words);
    }
    mark_reachable(&marker);
    if (pooled && blocks->contexts)
        mark_pooled(survey, &marker, pooled);
    mark_leaks(&marker);
    return marker.marks;
}
