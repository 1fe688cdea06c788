#include "cli/analysis/comparison.h"

void comparison_add(struct comparison *comparison, enum grouping by, const struct rows *before,
                    const struct rows *after)
{
    comparison->before = (struct amount){(uint64_t)before->blocks, (uint64_t)before->bytes};
    comparison->after = (struct amount){(uint64_t)after->blocks, (uint64_t)after->bytes};
    comparison->changes[by] = rows_difference(before, after);
}

void comparison_clear(struct comparison *comparison)
{
    for (enum grouping by = 0; by < GROUPINGS; by++)
        rows_free(comparison->changes[by]);
}
