#include "cli/output/page/markup.h"

#include "cli/base/printable.h"

#include <string.h>

void markup_text(GString *markup, const char *text, size_t limit)
{
    g_autofree char *shown = printable(text);
    g_autofree char *escaped = g_markup_escape_text(shown, -1);
    if (strlen(escaped) <= limit) {
        g_string_append(markup, escaped);
        return;
    }
    /* The limit is on the escaped text, since that is what takes room: cut between characters. */
    *g_utf8_find_prev_char(escaped, escaped + limit + 1) = '\0';
    char *entity = strrchr(escaped, '&');
    if (entity && !strchr(entity, ';'))
        *entity = '\0';
    g_string_append_printf(markup, "%s&hellip;", escaped);
}

void markup_lines(GString *markup, const char *text, size_t limit)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    size_t end = markup->len + limit;
    for (char **line = lines; *line; line++) {
        if (markup->len >= end) {
            g_string_append(markup, "&hellip;");
            break;
        }
        markup_text(markup, *line, LONGEST_LABEL);
        if (line[1])
            g_string_append_c(markup, '\n');
    }
}
