#include "cli/analysis/contents.h"

bool word_runs_search(struct word_runs *runs)
{
    const struct segment *segment = target_segment_at(runs->target, runs->next);
    uint64_t end = runs->end;
    if (!segment || runs->next - segment->start >= segment->present || end - runs->next >= SPARSE_RANGE) {
        if (!target_next_data(runs->target, &runs->next, &end, runs->end))
            return false;
        segment = target_segment_at(runs->target, runs->next);
    }
    runs->recent = segment;
    word_runs_take(runs, MIN(end, segment->start + segment->present));
    return true;
}
