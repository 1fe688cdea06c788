#include "cli/base/units.h"
#include "cli/output/heap/rows_report.h"
#include "cli/output/terminal.h"
#include "cli/output/trace/profile.h"

enum { CHART_COLUMNS = 64, CHART_ROWS = 6, BAR_WIDTH = 30, FRAMES_SHOWN = 6 };

static void print_heading(FILE *out, const char *title)
{
    fputc('\n', out);
    print_styled(out, STYLE_BOLD, "%s", title);
    fputc('\n', out);
}

static void print_total(FILE *out, const char *label, struct amount amount, const char *remark)
{
    print_line(out, "  %-12s %10s in %s block%s%s", label, human_size(amount.bytes).text,
               human_count(amount.blocks).text, plural(amount.blocks), remark);
}

static void print_summary(FILE *out, const struct profile *profile)
{
    g_autofree char *duration = profile_moment(profile, profile->duration);
    g_autofree char *moment = profile_moment(profile, profile->trace->window.from + profile->peak_time);
    g_autofree char *at_moment = g_strconcat(", at ", moment, NULL);
    g_autofree char *frees = g_strdup_printf(", with %s free%s", human_count(profile_frees(profile)).text,
                                             plural(profile_frees(profile)));
    print_styled(out, STYLE_BOLD, "%s", profile->title);
    if (!profile->trace->is_text)
        print_styled(out, STYLE_PLAIN, "  (%s, %s thread%s)", duration, human_count(profile->threads).text,
                     plural(profile->threads));
    fputc('\n', out);
    print_total(out, "Peak", profile->totals[PROFILE_PEAK], at_moment);
    print_total(out, "Never freed", profile->totals[PROFILE_UNFREED], "");
    print_total(out, "Allocated", profile->totals[PROFILE_ALLOCATED], frees);
    if (!profile->sample_bytes)
        print_total(out, "Short-lived", profile->totals[PROFILE_SHORT_LIVED], "");
    for (unsigned i = 0; i < profile->problems->len; i++) {
        print_styled(out, STYLE_WARNING, "Incomplete: %s", (const char *)profile->problems->pdata[i]);
        fputc('\n', out);
    }
}

static void print_processes(FILE *out, const struct profile *profile, size_t limit)
{
    g_autoptr(GArray) busiest = profile_busiest_images(profile);
    if (busiest->len < 2)
        return;
    print_heading(out, "Processes, counted together; --process picks one");
    print_line(out, "%12s %12s %10s %11s  %s", "process", "allocations", "peak", "never freed", "command");
    size_t shown = limit ? MIN(limit, busiest->len) : busiest->len;
    for (size_t i = 0; i < shown; i++) {
        unsigned index = g_array_index(busiest, unsigned, i);
        const struct process_image *image = profile->trace->images->pdata[index];
        const struct process_profile *process = &profile->processes[index];
        g_autofree char *name = process_image_id(image);
        print_line(out, "%12s %12s %10s %11s  %.60s", name, human_count(process->allocations).text,
                   human_size(process->peak_bytes).text, human_size(process->unfreed.bytes).text,
                   image->command);
    }
    if (shown < busiest->len)
        print_line(out, "%50s(%s more; --limit 0 shows all)", "", human_count(busiest->len - shown).text);
}

static void print_timeline(FILE *out, const struct profile *profile)
{
    const struct timeline *timeline = &profile->timeline;
    double peak = (double)profile->totals[PROFILE_PEAK].bytes, heights[CHART_COLUMNS] = {0};
    if (peak == 0)
        return;
    for (size_t column = 0; column < CHART_COLUMNS; column++) {
        size_t first = column * timeline->count / CHART_COLUMNS,
               end = (column + 1) * timeline->count / CHART_COLUMNS;
        for (size_t i = first; i < MAX(end, first + 1); i++)
            heights[column] = MAX(heights[column], (double)timeline->bytes[i] / peak * CHART_ROWS);
    }
    print_heading(out, "Live bytes over time");
    for (int row = CHART_ROWS - 1; row >= 0; row--) {
        char line[CHART_COLUMNS + 1] = "";
        for (size_t column = 0; column < CHART_COLUMNS; column++)
            line[column] = heights[column] > row + 0.5 ? '#' : heights[column] > row ? '.' : ' ';
        print_line(out, "%10s |%s",
                   row == CHART_ROWS - 1 ? human_size(profile->totals[PROFILE_PEAK].bytes).text : "",
                   g_strchomp(line));
    }
    uint64_t from = profile->trace->window.from;
    g_autofree char *start = from ? profile_moment(profile, from) : g_strdup("0");
    g_autofree char *end = profile_moment(profile, from + profile->duration);
    print_line(out, "%10s %s%*s", "", start, CHART_COLUMNS + 1 - (int)strlen(start), end);
}

static void print_sizes(FILE *out, const struct profile *profile)
{
    uint64_t most = 0;
    for (unsigned i = 0; i < PROFILE_SIZE_CLASSES; i++)
        most = MAX(most, profile->sizes[i].blocks);
    if (most == 0)
        return;
    print_heading(out, "Sizes");
    print_line(out, "%16s %12s %10s", "size", "blocks", "bytes");
    for (unsigned i = 0; i < PROFILE_SIZE_CLASSES; i++) {
        struct amount amount = profile->sizes[i];
        g_autofree char *name = size_class_name(i);
        g_autofree char *bar = g_strnfill((size_t)((double)amount.blocks / (double)most * BAR_WIDTH), '#');
        if (amount.blocks != 0)
            print_line(out, "%16s %12s %10s%s%s", name, human_count(amount.blocks).text,
                       human_size(amount.bytes).text, *bar ? "  " : "", bar);
    }
}

static void print_ranking(FILE *out, struct profile *profile, const struct ranking *ranking, size_t limit,
                          bool is_brief)
{
    g_autoptr(Rows) rows = profile_top(profile, ranking->view, ranking->by_blocks, limit);
    if (rows->list->len == 0)
        return;
    for (size_t i = 0; is_brief && i < rows->list->len; i++)
        rows_at(rows, i)->stack.count = i == 0 ? MIN(rows_at(rows, i)->stack.count, FRAMES_SHOWN) : 0;
    print_heading(out, ranking->title);
    print_rows(out, "site", rows);
}

void print_profile(FILE *out, struct profile *profile, const struct ranking *only, size_t limit)
{
    print_summary(out, profile);
    if (only) {
        print_ranking(out, profile, only, limit, false);
    } else {
        print_processes(out, profile, limit);
        print_timeline(out, profile);
        for (size_t i = 0; i < RANKINGS; i++)
            print_ranking(out, profile, &rankings[i], limit, true);
        print_sizes(out, profile);
    }
    g_autoptr(GPtrArray) notes = profile_notes(profile);
    if (notes->len > 0)
        fputc('\n', out);
    for (unsigned i = 0; i < notes->len; i++)
        print_line(out, "%s", (const char *)notes->pdata[i]);
}
