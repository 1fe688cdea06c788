#include "cli/output/terminal.h"

#include "cli/base/printable.h"

#include <unistd.h>

bool wants_colour(FILE *out)
{
    const char *refusal = g_getenv("NO_COLOR");
    return !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 && isatty(fileno(out));
}

G_GNUC_PRINTF(3, 0) static void print_text(FILE *out, enum style style, const char *format, va_list arguments)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",       [STYLE_DIM] = "2",   [STYLE_ERROR] = "1;31",
        [STYLE_WARNING] = "1;33", [STYLE_GOOD] = "32", [STYLE_PLACE] = "36",
    };
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *shown = printable(text);
    if (style != STYLE_PLAIN && wants_colour(out))
        fprintf(out, "\033[%sm%s\033[0m", codes[style], shown);
    else
        fputs(shown, out);
}

void print_styled(FILE *out, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_text(out, style, format, arguments);
    va_end(arguments);
}

void print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_text(out, STYLE_PLAIN, format, arguments);
    va_end(arguments);
    fputc('\n', out);
}
