/* Gives a profile's sites their symbols, and groups them. */
#include "cli/analysis/profile/profile.h"
#include "libmcheck/rt/unwind/stack_layout.h"

/* Wrappers are never nested deeper than this, so naming a site needs no more of its stack. */
enum { FRAMES_FOR_NAMING = 12 };

static struct call_stack resolve(struct profile *profile, uint32_t site, size_t most)
{
    static struct frame places[STACK_MAX_DEPTH];
    struct call_stack stack = {0};
    size_t count = events_site_frames(profile->source, site, places);
    for (size_t i = 0; i < MIN(count, most); i++)
        symbols_resolve(profile->symbols, &places[i], &stack);
    return stack;
}

static bool has_allocated(const struct profile_site *site)
{
    return site->amounts[PROFILE_ALLOCATED].blocks != 0;
}

static void name_sites(struct profile *profile)
{
    if (profile->sites->len == 0 || profile_site(profile, 0)->key)
        return;
    for (uint32_t i = 0; i < profile->sites->len; i++) {
        const struct profile_site *site = profile_site(profile, i);
        AUTO_CALL_STACK stack = resolve(profile, i, has_allocated(site) ? WRAPPER_CALLS_OBSERVED + 1 : 0);
        wrappers_observe(profile->wrappers, &stack, site->smallest, site->largest);
    }
    for (uint32_t i = 0; i < profile->sites->len; i++) {
        AUTO_CALL_STACK stack = resolve(profile, i, FRAMES_FOR_NAMING);
        const struct frame *frame = wrappers_site(profile->wrappers, &stack);
        profile_site(profile, i)->key = frame ? frame_name(frame) : g_intern_static_string(UNKNOWN_SITE);
    }
}

static bool is_heavier(struct amount a, struct amount b)
{
    return a.bytes != b.bytes ? a.bytes > b.bytes : a.blocks > b.blocks;
}

struct rows *profile_rows(struct profile *profile, enum profile_view view)
{
    name_sites(profile);
    struct rows *rows = rows_new();
    g_autoptr(GHashTable) heaviest = g_hash_table_new(NULL, NULL); /* from a row to a site */
    for (uint32_t i = 0; i < profile->sites->len; i++) {
        struct profile_site *site = profile_site(profile, i);
        struct amount amount = site->amounts[view];
        if (amount.blocks == 0)
            continue;
        struct row *row = rows_add(rows, site->key, (int64_t)amount.blocks, (int64_t)amount.bytes);
        const struct profile_site *rival = g_hash_table_lookup(heaviest, row);
        if (!rival || is_heavier(amount, rival->amounts[view]))
            g_hash_table_insert(heaviest, row, site);
    }
    for (size_t i = 0; i < rows->list->len; i++) {
        const struct profile_site *site = g_hash_table_lookup(heaviest, rows_at(rows, i));
        rows_at(rows, i)->stack =
            resolve(profile, (uint32_t)(site - profile_site(profile, 0)), STACK_MAX_DEPTH);
    }
    return rows;
}

struct rows *profile_top(struct profile *profile, enum profile_view view, bool by_blocks, size_t limit)
{
    struct rows *rows = profile_rows(profile, view);
    (by_blocks ? rows_sort_by_blocks : rows_sort)(rows, limit);
    return rows;
}

struct call_tree *profile_tree(struct profile *profile)
{
    static const struct measure measures[PROFILE_MEASURES] = {
        [PROFILE_ALLOCATED_BLOCKS] = {"alloc_objects", "count"},
        [PROFILE_ALLOCATED_BYTES] = {"alloc_space", "bytes"},
        [PROFILE_UNFREED_BLOCKS] = {"inuse_objects", "count"},
        [PROFILE_UNFREED_BYTES] = {"inuse_space", "bytes"},
        [PROFILE_PEAK_BYTES] = {"peak_space", "bytes"},
        [PROFILE_SHORT_LIVED_BLOCKS] = {"short_lived_objects", "count"},
    };
    struct call_tree *tree = call_tree_new(measures, PROFILE_MEASURES);
    for (uint32_t i = 0; i < profile->sites->len; i++) {
        if (!has_allocated(profile_site(profile, i)))
            continue;
        const struct amount *amounts = profile_site(profile, i)->amounts;
        const uint64_t values[PROFILE_MEASURES] = {
            [PROFILE_ALLOCATED_BLOCKS] = amounts[PROFILE_ALLOCATED].blocks,
            [PROFILE_ALLOCATED_BYTES] = amounts[PROFILE_ALLOCATED].bytes,
            [PROFILE_UNFREED_BLOCKS] = amounts[PROFILE_UNFREED].blocks,
            [PROFILE_UNFREED_BYTES] = amounts[PROFILE_UNFREED].bytes,
            [PROFILE_PEAK_BYTES] = amounts[PROFILE_PEAK].bytes,
            [PROFILE_SHORT_LIVED_BLOCKS] = amounts[PROFILE_SHORT_LIVED].blocks,
        };
        AUTO_CALL_STACK stack = resolve(profile, i, STACK_MAX_DEPTH);
        call_tree_add(tree, call_tree_stack(tree, &stack), values);
    }
    return tree;
}
