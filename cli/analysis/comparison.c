#include "cli/analysis/comparison.h"

void comparison_add(struct comparison *comparison, enum grouping by, const struct rows *before,
                    const struct rows *after)
{
    comparison->before = (struct amount){(uint64_t)before->blocks, (uint64_t)before->bytes};
    comparison->after = (struct amount){(uint64_t)after->blocks, (uint64_t)after->bytes};
    comparison->changes[by] = rows_difference(before, after);
}

static struct rows *outside_rows(const struct mappings *mappings)
{
    struct rows *rows = rows_new();
    for (guint i = 0; i < mappings->areas->len; i++) {
        const struct area *area = &g_array_index(mappings->areas, struct area, i);
        if (area->kind != AREA_HEAP)
            rows_add(rows, area->kind == AREA_STACK ? "stacks" : area->name, 0, (int64_t)area->resident);
    }
    return rows;
}

void comparison_add_memory(struct comparison *comparison, const struct heap_model *before,
                           const struct heap_model *after)
{
    bool with_file_pages = before->target->records_rss && after->target->records_rss;
    g_autoptr(Mappings) old = mappings_find(before, with_file_pages),
                        new = mappings_find(after, with_file_pages);
    g_autoptr(Rows) old_rows = outside_rows(old), new_rows = outside_rows(new);
    comparison->lacks_blocks = before->allocator->is_unknown || after->allocator->is_unknown;
    comparison->memory = (struct memory_change){
        .unused_before = heap_held(&before->accounts) - before->accounts.live,
        .unused_after = heap_held(&after->accounts) - after->accounts.live,
        .outside_before = (uint64_t)old_rows->bytes,
        .outside_after = (uint64_t)new_rows->bytes,
        .outside = rows_difference(old_rows, new_rows),
    };
    rows_sort(comparison->memory.outside, 0);
    if (new->resident[AREA_ANONYMOUS] > old->resident[AREA_ANONYMOUS])
        comparison->memory.users = area_users_of_growth(after, new, before->target);
}

void comparison_clear(struct comparison *comparison)
{
    rows_free(comparison->memory.outside);
    for (enum grouping by = 0; by < GROUPINGS; by++)
        rows_free(comparison->changes[by]);
}
