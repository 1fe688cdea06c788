#include "cli/output/heap/advice.h"

#include "cli/base/shell.h"
#include "cli/output/terminal.h"

static void append_path(GString *line, const char *flag, const char *path)
{
    if (!path)
        return;
    g_autofree char *quoted = shell_quote(path);
    g_string_append_printf(line, "%s %s%s", flag, path[0] == '-' && path[1] ? "./" : "", quoted);
}

char *advice_command(const struct target_source *source, const char *command, const char *arguments)
{
    GString *line = g_string_new("heapward ");
    g_string_append(line, command);
    if (!source->core)
        g_string_append_printf(line, " --pid %d", source->pid);
    append_path(line, "", source->core);
    if (*arguments)
        g_string_append_printf(line, " %s", arguments);
    append_path(line, " --exe", source->executable);
    append_path(line, " --sysroot", source->sysroot);
    return g_string_free(line, FALSE);
}

void print_advice(FILE *out, const struct target_source *source, const char *purpose, const char *command,
                  const char *arguments_format, ...)
{
    va_list values;
    va_start(values, arguments_format);
    g_autofree char *arguments = g_strdup_vprintf(arguments_format, values);
    va_end(values);
    g_autofree char *line = advice_command(source, command, arguments);
    fputc('\n', out);
    print_line(out, "%s:", purpose);
    print_styled(out, STYLE_BOLD, "    %s", line);
    fputc('\n', out);
}
