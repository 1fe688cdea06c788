#include "libmcheck/leaks/groups.h"

#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/sort.h"

static bool is_indirect(const struct leak_group *group)
{
    return group->holder.state != BLOCK_NONE;
}

static bool same_group(const struct leak_group *a, const struct leak_group *b)
{
    return is_indirect(a) == is_indirect(b) && a->sample.allocated_at == b->sample.allocated_at &&
           a->holder.allocated_at == b->holder.allocated_at;
}

/* Merges `group` into the last one if they have the same stacks, and otherwise adds it. */
static void append(struct leak_groups *groups, struct leak_group group)
{
    struct leak_group *last = groups->count > 0 ? &groups->list[groups->count - 1] : NULL;
    if (last && same_group(last, &group)) {
        last->blocks += group.blocks;
        last->bytes += group.bytes;
    } else {
        groups->list[groups->count++] = group;
    }
}

static bool by_stack(const void *left, const void *right)
{
    const struct leak_group *a = left, *b = right;
    if (is_indirect(a) != is_indirect(b))
        return is_indirect(b);
    if (a->sample.allocated_at != b->sample.allocated_at)
        return a->sample.allocated_at < b->sample.allocated_at;
    if (a->holder.allocated_at != b->holder.allocated_at)
        return a->holder.allocated_at < b->holder.allocated_at;
    return a->sample.address < b->sample.address;
}

static bool in_report_order(const void *left, const void *right)
{
    const struct leak_group *a = left, *b = right;
    return is_indirect(a) == is_indirect(b) && a->bytes != b->bytes ? a->bytes > b->bytes : by_stack(a, b);
}

/* Only blocks that are next to each other are merged here.  The sorting can wait until the other threads run
 * again. */
bool leak_groups_gather(struct leak_groups *groups, struct census *census)
{
    const struct marker *marker = &census->marker;
    size_t lost = 0;
    for (uint32_t block = 0; block < marker->count; block++)
        lost += marker->marks[block] < MARK_REACHABLE;
    if (lost == 0)
        return true;
    groups->length = align_up(lost * sizeof *groups->list, os_page_size());
    groups->list = os_map(groups->length);
    if (!groups->list)
        return false;
    for (uint32_t block = 0; block < marker->count; block++) {
        if (marker->marks[block] >= MARK_REACHABLE)
            continue;
        struct leak_group group = {.sample = census_block(census, block), .blocks = 1};
        group.bytes = group.sample.size;
        if (marker->marks[block] == MARK_INDIRECT)
            group.holder = census_block(census, marker->holders[block]);
        append(groups, group);
    }
    return true;
}

static struct finding read_leak(const void *context, size_t index)
{
    const struct leak_groups *groups = context;
    const struct leak_group *group = &groups->list[index];
    return (struct finding){
        .kind = FINDING_LEAK,
        .moment = (uint8_t)groups->moment,
        .flags = is_indirect(group) ? FINDING_INDIRECT : 0,
        .arena = NO_ARENA,
        .thread = os_thread_id(),
        .address = group->sample.address,
        .leaked_bytes = group->bytes,
        .leaked_blocks = group->blocks,
        .block = group->sample,
        .neighbour = group->holder,
    };
}

size_t leak_groups_report(struct leak_groups *groups)
{
    size_t unsorted = groups->count;
    sort_items(groups->list, unsorted, sizeof *groups->list, by_stack);
    groups->count = 0;
    for (size_t i = 0; i < unsorted; i++)
        append(groups, groups->list[i]);
    sort_items(groups->list, groups->count, sizeof *groups->list, in_report_order);

    return report_leaks(read_leak, groups, groups->count);
}
