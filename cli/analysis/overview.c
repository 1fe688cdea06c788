#include "cli/analysis/overview.h"

static bool take_rows(struct overview *overview, struct survey *survey, enum grouping by,
                      struct call_tree *tree, GError **error)
{
    overview->rows[by] =
        group_blocks(survey, &(struct group_request){.by = by, .limit = OVERVIEW_ROWS, .tree = tree}, error);
    if (!overview->rows[by])
        return false;
    rows_sort(overview->rows[by], OVERVIEW_ROWS);
    return true;
}

bool overview_take(struct overview *overview, struct survey *survey, GError **error)
{
    *overview = (struct overview){.heap = survey->heap, .mappings = mappings_find(survey->heap, true)};
    overview->area_users = area_users_find(survey->heap, overview->mappings);
    if (survey->heap->allocator->is_unknown)
        return true;
    overview->leaks = leaks_find(survey);
    overview->stacks = survey_knows_sites(survey) ? heap_call_tree_new() : NULL;
    overview->holders = heap_call_tree_new();
    return (!overview->stacks || take_rows(overview, survey, BY_SITE, overview->stacks, error)) &&
           (!survey->heap->blocks.contexts || take_rows(overview, survey, BY_CONTEXT, NULL, error)) &&
           take_rows(overview, survey, BY_TYPE, NULL, error) &&
           take_rows(overview, survey, BY_SIZE, NULL, error) &&
           take_rows(overview, survey, BY_RETAINED, overview->holders, error);
}

void overview_clear(struct overview *overview)
{
    mappings_free(overview->mappings);
    g_clear_pointer(&overview->area_users, g_hash_table_unref);
    leaks_free(overview->leaks);
    for (enum grouping by = 0; by < GROUPINGS; by++)
        rows_free(overview->rows[by]);
    call_tree_free(overview->stacks);
    call_tree_free(overview->holders);
}
