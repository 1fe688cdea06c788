#include "cli/analysis/reach/reachability.h"

#include "cli/base/array.h"
#include "cli/base/progress.h"

_Static_assert(NO_BLOCK == MARK_NO_BLOCK, "a block's index is its number for the marker");

struct walk {
    struct blocks blocks; /* a copy, which spares the inner loop a load */
    const GArray *roots;
    GArray *disguised; /* of uint64_t */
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
    uint64_t address = walk->blocks.addresses[block], size = blocks_size(&walk->blocks, block);
    /* A guarded block may start at any byte. */
    const void *bytes = address % sizeof(memory_word) ? target_bytes(walk->runs.target, address, size) : NULL;
    if (bytes) {
        mark_bytes(marker, address, bytes, size);
        return;
    }
    for (word_runs_over(&walk->runs, address, address + size); word_runs_next(&walk->runs);)
        mark_bytes(marker, walk->runs.address, walk->runs.words, walk->runs.next - walk->runs.address);
}

static void scan_roots(struct marker *marker)
{
    const struct walk *walk = marker->context;
    for (size_t i = 0; i < walk->roots->len; i++) {
        const struct root_run *run = &g_array_index(walk->roots, struct root_run, i);
        mark_bytes(marker, run->address, run->words, run->count * sizeof *run->words);
    }
}

static void found_disguised(void *context, uint64_t address)
{
    g_array_append_val(((struct walk *)context)->disguised, address);
}

static struct block_origin block_origin(void *context, uint32_t block)
{
    const struct walk *walk = context;
    return (struct block_origin){blocks_size(&walk->blocks, block), blocks_site(&walk->blocks, block)};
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
    g_autofree uint32_t *holders = ARRAY_OF(uint32_t, blocks->count);
    g_autofree uint8_t *referrers = ARRAY_OF(uint8_t, blocks->count);
    g_autoptr(GArray) disguised = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct walk walk = {*blocks, survey->roots, disguised, .runs.target = survey->heap->target,
                        .progress = &progress};
    struct marker marker = {
        .count = blocks->count,
        .context = &walk,
        .find = find_block,
        .origin = block_origin,
        .scan = scan_block,
        .scan_roots = scan_roots,
        .found_disguised = found_disguised,
        .marks = ARRAY_OF(uint8_t, blocks->count),
        .pending = pending,
        .holders = holders,
        .referrers = referrers,
    };
    for (uint32_t block = 0; block < blocks->count; block++) {
        marker.marks[block] = blocks_is_live(blocks, block) ? MARK_UNSEEN : MARK_IGNORED;
        mark_add_range(&marker, blocks->addresses[block],
                       blocks->addresses[block] + blocks_size(blocks, block));
    }

    mark_reachable(&marker);
    roots_add_disguised(survey->roots, disguised);
    if (pooled && blocks->contexts)
        mark_pooled(survey, &marker, pooled);
    mark_leaks(&marker, pooled ? POINTERS_ALL : POINTERS_PLAIN);
    return marker.marks;
}
