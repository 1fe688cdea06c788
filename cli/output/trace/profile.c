#include "cli/output/trace/profile.h"

#include "cli/base/order.h"
#include "cli/base/units.h"

const struct ranking rankings[RANKINGS] = {
    {"peak", "Held at the peak", PROFILE_PEAK, false, PROFILE_PEAK_BYTES},
    {"unfreed", "Never freed", PROFILE_UNFREED, false, PROFILE_UNFREED_BYTES},
    {"allocations", "Most allocations", PROFILE_ALLOCATED, true, PROFILE_ALLOCATED_BLOCKS},
    {"bytes", "Most bytes allocated", PROFILE_ALLOCATED, false, PROFILE_ALLOCATED_BYTES},
    {"short-lived", "Short-lived", PROFILE_SHORT_LIVED, true, PROFILE_SHORT_LIVED_BLOCKS},
};

char *profile_moment(const struct profile *profile, uint64_t time)
{
    if (profile->trace->is_text)
        return g_strdup_printf("line %s", human_count(time).text);
    double milliseconds = (double)time / 1e6;
    return milliseconds < 1e3 ? g_strdup_printf("%.1f ms", milliseconds)
                              : g_strdup_printf("%.2f s", milliseconds / 1e3);
}

uint64_t profile_frees(const struct profile *profile)
{
    return profile->frees + profile->trace->window.older_blocks_freed;
}

char *size_class_name(unsigned size_class)
{
    return g_strdup_printf("up to %s", human_size(size_class_largest(size_class)).text);
}

GPtrArray *profile_notes(const struct profile *profile)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    const struct trace_window *window = &profile->trace->window;
    if (window->is_set) {
        g_autofree char *from = profile_moment(profile, window->from);
        g_autofree char *to =
            window->to == UINT64_MAX ? g_strdup("the end") : profile_moment(profile, window->to);
        g_ptr_array_add(
            notes, g_strdup_printf("Only blocks allocated from %s to %s count; \"never freed\" are those "
                                   "still live then.",
                                   from, to));
        g_ptr_array_add(notes, g_strdup_printf("Meanwhile %s in %s older block%s were freed.",
                                               human_size(window->older_bytes_freed).text,
                                               human_count(window->older_blocks_freed).text,
                                               plural(window->older_blocks_freed)));
    }
    if (profile->sample_bytes)
        g_ptr_array_add(notes,
                        g_strdup_printf("The figures are estimates, from one sample in about every %s.",
                                        human_size(profile->sample_bytes).text));
    if (profile->failures)
        g_ptr_array_add(notes, g_strdup_printf("%s allocation%s failed.", human_count(profile->failures).text,
                                               plural(profile->failures)));
    if (profile->stray_frees)
        g_ptr_array_add(notes, g_strdup_printf("Not counted: %s free%s of blocks that the trace does not "
                                               "have, such as those inherited through fork.",
                                               human_count(profile->stray_frees).text,
                                               plural(profile->stray_frees)));
    const GPtrArray *missing = symbols_problems(profile->symbols);
    for (unsigned i = 0; i < missing->len; i++)
        g_ptr_array_add(notes, g_strdup(missing->pdata[i]));
    return notes;
}

static int busiest_first(const void *left, const void *right, void *processes)
{
    const struct process_profile *a = (struct process_profile *)processes + *(const unsigned *)left;
    const struct process_profile *b = (struct process_profile *)processes + *(const unsigned *)right;
    return COMPARE(b->allocations, a->allocations);
}

GArray *profile_busiest_images(const struct profile *profile)
{
    GArray *indexes = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned i = 0; i < profile->trace->images->len; i++)
        if (((const struct process_image *)profile->trace->images->pdata[i])->is_selected)
            g_array_append_val(indexes, i);
    g_array_sort_with_data(indexes, busiest_first, profile->processes);
    return indexes;
}
