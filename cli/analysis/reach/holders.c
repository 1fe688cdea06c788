#include "cli/analysis/reach/holders.h"

#include "cli/analysis/reach/root_place.h"
#include "cli/base/array.h"

/* A breadth-first search from all the roots of one kind at once. */
struct naming {
    const struct survey *survey;
    const struct blocks *blocks;
    struct holders holders;
    bool *settled;   /* by block: an earlier kind of root has taken it */
    GArray *pending; /* blocks to search from: each comes when it is named, and again if it proves shared */
};

static bool is_open(const struct naming *naming, uint32_t block)
{
    return block != NO_BLOCK && !naming->settled[block] && !naming->holders.is_shared[block] &&
           blocks_is_live(naming->blocks, block);
}

static void reach(struct naming *naming, uint32_t block, const char *name, bool is_shared)
{
    const char **known = &naming->holders.names[block];
    if (*known == name && !is_shared)
        return;
    naming->holders.is_shared[block] = is_shared || *known;
    if (!*known)
        *known = name;
    g_array_append_val(naming->pending, block);
}

static void name_targets(struct naming *naming, const struct root_run *run)
{
    struct root_place place = {0};
    for (size_t word = 0; word < run->count; word++) {
        uint32_t block = pointer_target(naming->blocks, run->words[word]);
        if (!is_open(naming, block))
            continue;
        bool same_global =
            run->address + word * sizeof *run->words - (place.address - place.offset) < place.size;
        if (!same_global)
            place = root_place(naming->survey->heap->target, run, word);
        reach(naming, block, place.name, false);
    }
}

static void pass_down(struct naming *naming)
{
    struct word_runs runs = {.target = naming->survey->heap->target};
    for (size_t next = 0; next < naming->pending->len; next++) {
        uint32_t from = g_array_index(naming->pending, uint32_t, next);
        for (word_runs_over_block(&runs, naming->blocks, from); word_runs_next(&runs);) {
            for (size_t word = 0; word < runs.count; word++) {
                uint32_t block = pointer_target(naming->blocks, runs.words[word]);
                if (is_open(naming, block))
                    reach(naming, block, naming->holders.names[from], naming->holders.is_shared[from]);
            }
        }
    }
}

static void settle(struct naming *naming, enum root_kind kind)
{
    for (size_t i = 0; i < naming->pending->len; i++) {
        uint32_t block = g_array_index(naming->pending, uint32_t, i);
        naming->settled[block] = true;
        naming->holders.is_global[block] = kind == ROOT_GLOBAL;
    }
    g_array_set_size(naming->pending, 0);
}

struct holders holders_find(const struct survey *survey, bool follow)
{
    const struct blocks *blocks = &survey->heap->blocks;
    g_autofree bool *settled = ARRAY_OF(bool, blocks->count);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct naming naming = {
        survey,
        blocks,
        {ARRAY_OF(const char *, blocks->count), ARRAY_OF(bool, blocks->count), ARRAY_OF(bool, blocks->count)},
        settled,
        pending};
    for (size_t i = 0; i < survey->roots->len; i++) {
        const struct root_run *run = &g_array_index(survey->roots, struct root_run, i);
        name_targets(&naming, run);
        if (i + 1 < survey->roots->len && run[1].kind == run->kind)
            continue;
        if (follow)
            pass_down(&naming);
        settle(&naming, run->kind);
    }
    return naming.holders;
}

void holders_clear(struct holders *holders)
{
    g_clear_pointer(&holders->is_global, g_free);
    g_clear_pointer(&holders->names, g_free);
    g_clear_pointer(&holders->is_shared, g_free);
}
