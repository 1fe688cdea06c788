#include "cli/analysis/reach/chains.h"

#include "cli/analysis/reach/reachability.h"
#include "cli/base/array.h"
#include "cli/base/progress.h"

#define NOT_MET UINT32_MAX
#define FROM_ROOT (UINT32_MAX - 1)

/* A breadth-first search. */
struct search {
    const struct survey *survey;
    const struct blocks *blocks;
    uint32_t goal;
    bool from_globals;  /* or from all the other roots */
    uint32_t *previous; /* by block: the one that led to it, FROM_ROOT or NOT_MET */
    uint32_t *queue;
    uint32_t queued;
};

/* The index of the first word from `start` on that points to `block`, or `count`. */
static size_t find_pointer(const struct blocks *blocks, const memory_word *words, size_t start, size_t count,
                           uint32_t block)
{
    uint64_t address = blocks->addresses[block], size = blocks_size(blocks, block);
    while (start < count && !mark_points_into(words[start] - address, size))
        start++;
    return start;
}

static const struct root_run *chosen_root(const struct search *search, size_t index)
{
    const struct root_run *run = &g_array_index(search->survey->roots, struct root_run, index);
    return (run->kind == ROOT_GLOBAL) == search->from_globals ? run : NULL;
}

static void meet(struct search *search, const memory_word *words, size_t count, uint32_t from)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t block = pointer_target(search->blocks, words[i]);
        if (block == NO_BLOCK || search->previous[block] != NOT_MET)
            continue;
        search->previous[block] = from;
        if (blocks_is_live(search->blocks, block))
            search->queue[search->queued++] = block;
    }
}

static bool reach_goal(struct search *search)
{
    g_auto(Progress) progress = progress_start("Following pointers", search->blocks->count);
    for (size_t i = 0; i < search->survey->roots->len; i++) {
        const struct root_run *run = chosen_root(search, i);
        if (run)
            meet(search, run->words, run->count, FROM_ROOT);
    }
    struct word_runs runs = {.target = search->survey->heap->target};
    for (uint32_t next = 0; next < search->queued && search->previous[search->goal] == NOT_MET; next++) {
        if (next % BLOCKS_A_STEP == 0)
            progress_update(&progress, next);
        for (word_runs_over_block(&runs, search->blocks, search->queue[next]); word_runs_next(&runs);)
            meet(search, runs.words, runs.count, search->queue[next]);
    }
    return search->previous[search->goal] != NOT_MET;
}

static void join_blocks(const struct search *search, struct link *from, struct link *to)
{
    struct word_runs runs = {.target = search->survey->heap->target};
    for (word_runs_over_block(&runs, search->blocks, from->block); word_runs_next(&runs);) {
        size_t word = find_pointer(search->blocks, runs.words, 0, runs.count, to->block);
        if (word < runs.count) {
            from->exit = word_runs_address(&runs, word) - search->blocks->addresses[from->block];
            to->entry = runs.words[word] - search->blocks->addresses[to->block];
            return;
        }
    }
}

static void join_root(const struct search *search, struct root_place *root, struct link *to)
{
    for (size_t i = 0; i < search->survey->roots->len; i++) {
        const struct root_run *run = chosen_root(search, i);
        size_t word = run ? find_pointer(search->blocks, run->words, 0, run->count, to->block) : 0;
        if (run && word < run->count) {
            *root = root_place(search->survey->heap->target, run, word);
            to->entry = run->words[word] - search->blocks->addresses[to->block];
            return;
        }
    }
}

static struct chain shortest_chain(const struct survey *survey, uint32_t goal, bool from_globals)
{
    const struct blocks *blocks = &survey->heap->blocks;
    g_autofree uint32_t *previous = ARRAY_OF(uint32_t, blocks->count),
                        *queue = ARRAY_OF(uint32_t, blocks->count);
    for (uint32_t block = 0; block < blocks->count; block++)
        previous[block] = NOT_MET;
    struct search search = {survey, blocks, goal, from_globals, previous, queue, 0};
    struct chain chain = {.links = g_array_new(FALSE, TRUE, sizeof(struct link))};
    if (!reach_goal(&search))
        return chain;

    guint length = 0;
    for (uint32_t block = goal; block != FROM_ROOT; block = previous[block])
        length++;
    struct link *links = (struct link *)(void *)g_array_set_size(chain.links, length)->data;
    for (uint32_t block = goal, i = length; i-- > 0; block = previous[block]) {
        links[i].block = block;
        if (block != goal)
            join_blocks(&search, &links[i], &links[i + 1]);
    }
    join_root(&search, &chain.root, &links[0]);
    return chain;
}

/* Counts one more referrer, and returns a place for it unless there are enough. */
static struct referrer *add_referrer(struct references *references, size_t limit)
{
    if (references->referrer_count++ >= limit && limit > 0)
        return NULL;
    GArray *referrers = g_array_set_size(references->referrers, references->referrers->len + 1);
    return &g_array_index(referrers, struct referrer, referrers->len - 1);
}

static void find_referrers(struct references *references, const struct survey *survey, size_t limit)
{
    const struct blocks *blocks = &survey->heap->blocks;
    uint32_t goal = references->block;
    uint64_t address = blocks->addresses[goal];
    struct referrer *found;
    for (size_t i = 0; i < survey->roots->len; i++) {
        const struct root_run *run = &g_array_index(survey->roots, struct root_run, i);
        for (size_t word = 0; (word = find_pointer(blocks, run->words, word, run->count, goal)) < run->count;
             word++)
            if ((found = add_referrer(references, limit))) {
                struct root_place root = root_place(survey->heap->target, run, word);
                *found = (struct referrer){NO_BLOCK, root, root.address, run->words[word] - address};
            }
    }
    struct word_runs runs = {.target = survey->heap->target};
    for (uint32_t block = 0; block < blocks->count; block++) {
        if (block == goal || !blocks_is_live(blocks, block))
            continue;
        for (word_runs_over_block(&runs, blocks, block); word_runs_next(&runs);)
            for (size_t word = 0;
                 (word = find_pointer(blocks, runs.words, word, runs.count, goal)) < runs.count; word++)
                if ((found = add_referrer(references, limit)))
                    *found = (struct referrer){.block = block,
                                               .address = word_runs_address(&runs, word),
                                               .entry = runs.words[word] - address};
    }
}

struct references *references_find(const struct survey *survey, uint32_t block, size_t limit)
{
    struct chain global = shortest_chain(survey, block, true), other = shortest_chain(survey, block, false);
    if (global.links->len == 0 && other.links->len == 0 && blocks_is_live(&survey->heap->blocks, block)) {
        g_free(reachability_mark(survey, NULL)); /* adds tagged and unaligned pointers to the roots */
        g_array_unref(other.links);
        other = shortest_chain(survey, block, false);
    }
    bool has_global = global.links->len > 0;
    if (has_global && other.links->len >= global.links->len)
        g_array_set_size(other.links, 0);

    struct references *references = g_new(struct references, 1);
    *references = (struct references){
        .block = block,
        .sure = roots_are_complete(survey->heap) &&
                (has_global || other.links->len > 0 || !roots_were_withheld(survey->heap)),
        .chain = has_global ? global : other,
        .shorter = has_global ? other : global,
        .referrers = g_array_new(FALSE, FALSE, sizeof(struct referrer)),
    };
    find_referrers(references, survey, limit);
    return references;
}

void references_free(struct references *references)
{
    if (!references)
        return;
    g_array_unref(references->chain.links);
    g_array_unref(references->shorter.links);
    g_array_unref(references->referrers);
    g_free(references);
}
