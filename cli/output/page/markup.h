/* What the parts of a page share.  Foreign text enters the page only through markup_text. */
#pragma once

#include <glib.h>

struct page {
    char *title, *subtitle;
    GString *menu, *body;
    unsigned section_count;
    size_t column_count, next_column; /* of the open table */
};

enum { LONGEST_LABEL = 240, LONGEST_PASSAGE = 16384 };

/* Appends one line of text, cut to about `limit` bytes, in a form that is safe in an element and in a quoted
 * attribute. */
void markup_text(GString *markup, const char *text, size_t limit);

/* The same for several lines, which stay apart. */
void markup_lines(GString *markup, const char *text, size_t limit);
