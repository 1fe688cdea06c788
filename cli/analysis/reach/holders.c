#include "cli/analysis/reach/holders.h"

#include "cli/analysis/reach/root_place.h"
#include "cli/base/array.h"

struct naming {
    const struct survey *survey;
    const struct blocks *blocks;
    const char *shared;
    const char **holders;
    bool *settled;   /* by block: its name can no longer become `shared` */
    GArray *pending; /* blocks whose names have yet to be passed on; each comes at most twice */
};

static void name_targets(struct naming *naming, const struct root_run *run)
{
    struct root_place place = {0};
    for (size_t word = 0; word < run->count; word++) {
        uint32_t block = pointer_target(naming->blocks, run->words[word]);
        if (block == NO_BLOCK || naming->holders[block] || !blocks_is_live(naming->blocks, block))
            continue;
        bool same_global =
            run->address + word * sizeof *run->words - (place.address - place.offset) < place.size;
        if (!same_global)
            place = root_place(naming->survey->heap->target, run, word);
        naming->holders[block] = place.name;
        naming->settled[block] = true;
        g_array_append_val(naming->pending, block);
    }
}

static void pass_to(struct naming *naming, uint32_t block, const char *name)
{
    if (block == NO_BLOCK || naming->settled[block] || !blocks_is_live(naming->blocks, block))
        return;
    const char *old = naming->holders[block];
    if (old == name || old == naming->shared)
        return;
    naming->holders[block] = old ? naming->shared : name;
    g_array_append_val(naming->pending, block);
}

static void pass_down(struct naming *naming)
{
    struct word_runs runs = {.target = naming->survey->heap->target};
    for (size_t next = 0; next < naming->pending->len; next++) {
        uint32_t block = g_array_index(naming->pending, uint32_t, next);
        for (word_runs_over_block(&runs, naming->blocks, block); word_runs_next(&runs);)
            for (size_t word = 0; word < runs.count; word++)
                pass_to(naming, pointer_target(naming->blocks, runs.words[word]), naming->holders[block]);
    }
    for (size_t i = 0; i < naming->pending->len; i++)
        naming->settled[g_array_index(naming->pending, uint32_t, i)] = true;
    g_array_set_size(naming->pending, 0);
}

const char **holders_find(const struct survey *survey, bool follow)
{
    const struct blocks *blocks = &survey->heap->blocks;
    g_autofree bool *settled = ARRAY_OF(bool, blocks->count);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct naming naming = {
        survey,  blocks, g_intern_static_string(SHARED_HOLDER), ARRAY_OF(const char *, blocks->count),
        settled, pending};
    for (size_t i = 0; i < survey->roots->len; i++) {
        const struct root_run *run = &g_array_index(survey->roots, struct root_run, i);
        name_targets(&naming, run);
        if (follow && (i + 1 == survey->roots->len || run[1].kind != run->kind))
            pass_down(&naming);
    }
    return naming.holders;
}
