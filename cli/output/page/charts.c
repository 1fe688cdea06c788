/* The page's charts.  Each is an element whose attributes hold the numbers, for page.js to draw. */
#include "cli/output/page/markup.h"
#include "cli/output/page/page.h"

#include "cli/base/array.h"
#include "cli/base/order.h"
#include "cli/base/units.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_FLAMES = 3000, MOST_POINTS = 1000 };

static int largest_first(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return COMPARE(b, a);
}

/* The least total that a frame needs, if there are to be no more than MOST_FLAMES. */
static uint64_t least_flame(const uint64_t *totals, size_t count)
{
    if (count <= MOST_FLAMES)
        return 1;
    g_autofree uint64_t *sorted = g_memdup2(totals, count * sizeof *totals);
    qsort(sorted, count, sizeof *sorted, largest_first);
    return MAX(sorted[MOST_FLAMES], 1);
}

/* A line for each frame, parents first: the parent's line number, the total, and the name. */
void page_flame_graph(struct page *page, const struct call_tree *tree, unsigned measure)
{
    g_autoptr(CallTree) merged = call_tree_by_name(tree);
    uint32_t count = merged->nodes->len;
    g_autofree uint64_t *totals = ARRAY_OF(uint64_t, count);
    for (uint32_t node = count; node-- > 0;) {
        totals[node] += call_tree_node(merged, node)->own[measure];
        if (node != CALL_TREE_ROOT)
            totals[call_tree_node(merged, node)->parent] += totals[node];
    }

    g_string_append(page->body, "<div class=\"flame\" data-unit=\"");
    markup_text(page->body, tree->measures[measure].unit, LONGEST_LABEL);
    g_string_append_printf(page->body, "\" data-frames=\"0 %" PRIu64 " all", totals[CALL_TREE_ROOT]);
    g_autofree uint32_t *line_of = ARRAY_OF(uint32_t, count);
    uint64_t least = least_flame(totals, count);
    for (uint32_t node = CALL_TREE_ROOT + 1, lines = 1, ties = 0; node < count; node++) {
        const struct call_node *call = call_tree_node(merged, node);
        if (totals[node] < least || (totals[node] == least && ++ties > MOST_FLAMES))
            continue;
        line_of[node] = lines++;
        g_string_append_printf(page->body, "\n%u %" PRIu64 " ", line_of[call->parent], totals[node]);
        markup_text(page->body, call->name, LONGEST_LABEL);
    }
    g_string_append(page->body, "\"></div>\n");
}

void page_timeline(struct page *page, const char *x_unit, const struct page_point *points, size_t count)
{
    g_string_append(page->body, "<div class=\"timeline\" data-unit=\"");
    markup_text(page->body, x_unit, LONGEST_LABEL);
    g_string_append(page->body, "\" data-points=\"");
    size_t stretch = (count + MOST_POINTS - 1) / MOST_POINTS;
    for (size_t first = 0; first < count; first += stretch) {
        const struct page_point *highest = &points[first];
        for (size_t i = first; i < MIN(first + stretch, count); i++)
            if (points[i].bytes > highest->bytes)
                highest = &points[i];
        char x[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(page->body, "%s%s,%" PRIu64, first ? " " : "",
                               g_ascii_formatd(x, sizeof x, "%.9g", highest->x), highest->bytes);
    }
    g_string_append(page->body, "\"></div>\n");
}

void page_shares(struct page *page, const struct page_share *shares, size_t count)
{
    g_string_append(page->body, "<div class=\"shares\">");
    for (size_t i = 0; i < count; i++)
        if (shares[i].bytes > 0)
            g_string_append_printf(page->body, "<i class=\"share-%zu\" style=\"flex-grow:%" PRIu64 "\"></i>",
                                   i, shares[i].bytes);
    g_string_append(page->body, "</div>\n<ul class=\"legend\">");
    for (size_t i = 0; i < count; i++) {
        if (shares[i].bytes == 0)
            continue;
        g_string_append_printf(page->body, "<li><i class=\"share-%zu\"></i><b>%s</b> ", i,
                               human_size(shares[i].bytes).text);
        markup_text(page->body, shares[i].label, LONGEST_LABEL);
        g_string_append(page->body, "</li>");
    }
    g_string_append(page->body, "</ul>\n");
}

/* '0' is empty and '9' full; the other characters, for page.js, mean not resident, missing and corrupt. */
static char tile_code(const struct tile *tile, uint64_t tile_size)
{
    if (tile->corrupt)
        return '!';
    if (tile->missing)
        return '?';
    if (tile->live == 0)
        return tile->resident ? '0' : '.';
    return (char)('1' + MIN(tile->live / (tile_size / ('9' - '0') + 1), '9' - '1'));
}

void page_map(struct page *page, const char *label, const struct heap_map *map)
{
    g_string_append_printf(
        page->body, "<div class=\"map\" data-start=\"0x%" PRIx64 "\" data-size=\"%" PRIu64 "\" data-tiles=\"",
        map->start, map->tile_size);
    for (size_t i = 0; i < map->count; i++)
        g_string_append_c(page->body, tile_code(&map->tiles[i], map->tile_size));
    g_string_append(page->body, "\"><p>");
    markup_text(page->body, label, LONGEST_LABEL);
    g_string_append(page->body, "</p></div>\n");
}
