/* One HTML page that needs no network, built from top to bottom.  Every string given here is text, never
 * markup, and may hold any bytes.  Each part bounds its own size, except that the caller limits rows. */
#pragma once

#include "cli/analysis/call_tree.h"
#include "cli/analysis/heap_map.h"

#include <stdio.h>

typedef struct page Page; /* for g_autoptr */

struct page *page_new(const char *title, const char *subtitle);
void page_free(struct page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

void page_print(FILE *out, const struct page *page);

/* Text. */

enum tone { TONE_GOOD, TONE_WARNING, TONE_BAD };

void page_section(struct page *page, const char *title); /* also goes in the page's menu */
void page_heading(struct page *page, const char *title); /* within a section */
void page_paragraph(struct page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void page_notice(struct page *page, enum tone tone, const char *text);
void page_preformatted(struct page *page, const char *text);

/* A large number over a small label.  Figures that follow each other share a line. */
void page_figure(struct page *page, const char *label, const char *value);

/* Sortable tables.  Give the cells in reading order; rows end by themselves. */

enum column_kind { COLUMN_TEXT, COLUMN_NUMBER };

struct page_column {
    const char *title;
    enum column_kind kind;
};

void page_table(struct page *page, const struct page_column *columns, size_t count);
/* `detail`, such as a stack, is NULL or unfolds on a click. */
void page_cell_text(struct page *page, const char *text, const char *detail);
void page_cell_stack(struct page *page, const char *text, const struct call_stack *stack);
void page_cell_count(struct page *page, uint64_t count);
void page_cell_bytes(struct page *page, uint64_t bytes);
void page_cell_share(struct page *page, uint64_t part, uint64_t whole); /* a percentage, on a bar */
void page_table_end(struct page *page);

/* Charts. */

/* Zooms on a click, and has a search box.  A measure whose unit is "bytes" is shown in KiB, MiB and so on. */
void page_flame_graph(struct page *page, const struct call_tree *tree, unsigned measure);

struct page_point {
    double x; /* in the timeline's unit; rising */
    uint64_t bytes;
};

/* Bytes against time.  Past a thousand points, only the highest of each stretch is kept. */
void page_timeline(struct page *page, const char *x_unit, const struct page_point *points, size_t count);

struct page_share {
    const char *label;
    uint64_t bytes;
};

/* One bar, divided among at most six shares, with its legend. */
void page_shares(struct page *page, const struct page_share *shares, size_t count);

/* A strip of tiles, shaded by how full each is. */
void page_map(struct page *page, const char *label, const struct heap_map *map);
