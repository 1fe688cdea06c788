#include "cli/base/units.h"
#include "cli/output/trace/profile.h"

enum { PAGE_ROWS = 50 };

static void write_summary(struct page *page, const struct profile *profile)
{
    page_section(page, "Summary");
    for (unsigned i = 0; i < profile->problems->len; i++)
        page_notice(page, TONE_WARNING, profile->problems->pdata[i]);
    page_figure(page, "at the peak", human_size(profile->totals[PROFILE_PEAK].bytes).text);
    page_figure(page, "never freed", human_size(profile->totals[PROFILE_UNFREED].bytes).text);
    page_figure(page, "allocated", human_size(profile->totals[PROFILE_ALLOCATED].bytes).text);
    page_figure(page, "allocations", human_count(profile->totals[PROFILE_ALLOCATED].blocks).text);
    page_figure(page, "frees", human_count(profile_frees(profile)).text);

    const struct timeline *timeline = &profile->timeline;
    struct page_point points[PROFILE_MOMENTS];
    double unit = profile->trace->is_text ? 1 : 1e9;
    for (size_t i = 0; i < timeline->count; i++)
        points[i] = (struct page_point){(double)(i << timeline->stretch_log2) / unit, timeline->bytes[i]};
    page_heading(page, "Live bytes over time");
    page_timeline(page, profile->trace->is_text ? "lines" : "s", points, timeline->count);
    g_autoptr(GPtrArray) notes = profile_notes(profile);
    for (unsigned i = 0; i < notes->len; i++)
        page_paragraph(page, "%s", (const char *)notes->pdata[i]);
}

static void write_ranking(struct page *page, struct profile *profile, const struct ranking *ranking,
                          const struct call_tree *tree)
{
    static const struct page_column columns[] = {
        {"Site", COLUMN_TEXT}, {"Blocks", COLUMN_NUMBER}, {"Bytes", COLUMN_NUMBER}, {"Share", COLUMN_NUMBER}};
    g_autoptr(Rows) rows = profile_top(profile, ranking->view, ranking->by_blocks, PAGE_ROWS);
    if (rows->list->len == 0)
        return;
    page_section(page, ranking->title);
    page_flame_graph(page, tree, ranking->measure);
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < rows->list->len; i++) {
        const struct row *row = rows_at(rows, i);
        page_cell_stack(page, row->key, &row->stack);
        page_cell_count(page, (uint64_t)row->blocks);
        page_cell_bytes(page, (uint64_t)row->bytes);
        page_cell_share(page, (uint64_t)(ranking->by_blocks ? row->blocks : row->bytes),
                        (uint64_t)(ranking->by_blocks ? rows->blocks : rows->bytes));
    }
    page_table_end(page);
    if (rows->omitted > 0)
        page_paragraph(page, "heapward profile --by %s --limit 0 lists the other %s.", ranking->name,
                       human_count(rows->omitted).text);
}

static void write_sizes(struct page *page, const struct profile *profile)
{
    static const struct page_column columns[] = {{"Up to", COLUMN_NUMBER},
                                                 {"Blocks", COLUMN_NUMBER},
                                                 {"Bytes", COLUMN_NUMBER},
                                                 {"Share of blocks", COLUMN_NUMBER}};
    page_section(page, "Sizes");
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < PROFILE_SIZE_CLASSES; i++) {
        if (profile->sizes[i].blocks == 0)
            continue;
        page_cell_bytes(page, size_class_largest(i));
        page_cell_count(page, profile->sizes[i].blocks);
        page_cell_bytes(page, profile->sizes[i].bytes);
        page_cell_share(page, profile->sizes[i].blocks, profile->totals[PROFILE_ALLOCATED].blocks);
    }
    page_table_end(page);
}

static void write_processes(struct page *page, const struct profile *profile)
{
    static const struct page_column columns[] = {{"Process", COLUMN_TEXT},
                                                 {"Command", COLUMN_TEXT},
                                                 {"Allocations", COLUMN_NUMBER},
                                                 {"Peak", COLUMN_NUMBER},
                                                 {"Never freed", COLUMN_NUMBER}};
    g_autoptr(GArray) busiest = profile_busiest_images(profile);
    if (busiest->len < 2)
        return;
    page_section(page, "Processes");
    page_paragraph(page, "This page counts all %s together; --process picks one.",
                   human_count(busiest->len).text);
    page_table(page, columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < MIN(busiest->len, PAGE_ROWS); i++) {
        unsigned index = g_array_index(busiest, unsigned, i);
        const struct process_image *image = profile->trace->images->pdata[index];
        g_autofree char *id = process_image_id(image);
        page_cell_text(page, id, NULL);
        page_cell_text(page, image->name, image->command);
        page_cell_count(page, profile->processes[index].allocations);
        page_cell_bytes(page, profile->processes[index].peak_bytes);
        page_cell_bytes(page, profile->processes[index].unfreed.bytes);
    }
    page_table_end(page);
}

void profile_page_write(struct page *page, struct profile *profile)
{
    g_autoptr(CallTree) tree =
        profile_tree(profile); /* first, so that the summary knows of missing symbols */
    write_summary(page, profile);
    for (size_t i = 0; i < RANKINGS; i++)
        write_ranking(page, profile, &rankings[i], tree);
    write_sizes(page, profile);
    write_processes(page, profile);
}
