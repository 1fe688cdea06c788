#include "cli/analysis/reach/leaks.h"

#include "cli/analysis/reach/reachability.h"
#include "cli/base/order.h"

static struct leak *start_group(struct survey *survey, uint32_t block, const char *type, bool direct)
{
    const struct blocks *blocks = &survey->heap->blocks;
    uint32_t site = blocks_site(blocks, block);
    struct leak *leak = g_new(struct leak, 1);
    *leak = (struct leak){
        .direct = direct,
        .key = site != 0 ? sites_name(survey->sites, site) : type,
        .type = type,
        .stack = sites_stack(survey->sites, site),
        .sample = blocks->addresses[block],
        .contents_size = MIN(blocks_size(blocks, block), LEAK_SAMPLE_SIZE),
        .is_text = g_str_equal(type, TYPE_STRING),
    };
    if (!target_read(survey->heap->target, leak->sample, leak->contents, leak->contents_size))
        leak->contents_size = 0;
    return leak;
}

static void gather(struct leaks *leaks, struct survey *survey, const uint8_t *marks, bool direct)
{
    const struct blocks *blocks = &survey->heap->blocks;
    struct amount *totals = direct ? &leaks->direct : &leaks->indirect;
    g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL), by_type = g_hash_table_new(NULL, NULL);
    for (uint32_t block = 0; block < blocks->count; block++) {
        if (marks[block] != (direct ? MARK_DIRECT : MARK_INDIRECT))
            continue;
        const char *type = types_name(survey->types, block);
        uint32_t site = blocks_site(blocks, block);
        GHashTable *table = site != 0 ? by_site : by_type;
        void *key = site != 0 ? GUINT_TO_POINTER(site) : (void *)type;
        struct leak *leak = g_hash_table_lookup(table, key);
        if (!leak) {
            leak = start_group(survey, block, type, direct);
            g_hash_table_insert(table, key, leak);
            g_ptr_array_add(leaks->groups, leak);
        }
        if (leak->type != type)
            leak->type = NULL;
        leak->blocks++;
        leak->bytes += blocks_size(blocks, block);
        totals->blocks++;
        totals->bytes += blocks_size(blocks, block);
    }
}

static int in_report_order(const void *left, const void *right)
{
    const struct leak *a = *(struct leak *const *)left, *b = *(struct leak *const *)right;
    if (a->direct != b->direct)
        return b->direct - a->direct;
    return COMPARE(b->bytes, a->bytes);
}

struct leaks *leaks_find(struct survey *survey)
{
    struct leaks *leaks = g_new(struct leaks, 1);
    *leaks = (struct leaks){
        .sure = roots_are_complete(survey->heap),
        .groups = g_ptr_array_new_with_free_func(g_free),
        .pooled = rows_new(),
    };
    g_autofree uint8_t *marks = reachability_mark(survey, leaks->pooled);
    gather(leaks, survey, marks, true);
    gather(leaks, survey, marks, false);
    if (leaks->groups->len > 0 && roots_were_withheld(survey->heap))
        leaks->sure = false;
    g_ptr_array_sort(leaks->groups, in_report_order);
    rows_sort(leaks->pooled, 0);
    return leaks;
}

void leaks_free(struct leaks *leaks)
{
    if (!leaks)
        return;
    g_ptr_array_unref(leaks->groups);
    rows_free(leaks->pooled);
    g_free(leaks);
}
