/* GitHub Actions' workflow commands, which mark lines in a pull request. */
#include "cli/base/printable.h"
#include "cli/output/finding_text.h"
#include "cli/output/run/formats.h"

#include <string.h>

#define SPECIAL_IN_MESSAGE "%\r\n"
#define SPECIAL_IN_PROPERTY "%\r\n:,"

static void print_escaped(FILE *out, const char *text, const char *special)
{
    for (; *text; text++)
        fprintf(out, strchr(special, *text) ? "%%%02X" : "%c", *text);
}

/* Takes over `text`. */
static void print_annotation(FILE *out, const char *level, const struct resolved_finding *finding, char *text)
{
    const char *path;
    const struct frame *frame = annotated_frame(finding, &path);
    fprintf(out, "::%s ", level);
    if (path) {
        g_autofree char *shown = printable(path);
        fputs("file=", out);
        print_escaped(out, shown, SPECIAL_IN_PROPERTY);
        fprintf(out, ",line=%u,", MAX(frame->line, 1));
    }
    fprintf(out, "title=%s::", resolved_finding_kind(finding));
    print_escaped(out, g_strchomp(text), SPECIAL_IN_MESSAGE);
    fputc('\n', out);
    g_free(text);
}

bool run_has_annotations(const struct run_result *result)
{
    g_autoptr(GPtrArray) warnings = run_warnings(result);
    return result->findings->len + crashes_to_list(result) + warnings->len > 0 || result->failure;
}

void print_run_github(FILE *out, const struct run_result *result)
{
    for (unsigned i = 0; i < result->findings->len; i++)
        print_annotation(out, "error", result->findings->pdata[i],
                         finding_to_text(result->findings->pdata[i]));
    for (unsigned i = 0; i < crashes_to_list(result); i++)
        print_annotation(out, "warning", result->crashes->pdata[i], crash_to_text(result->crashes->pdata[i]));
    if (result->failure)
        fprintf(out, "::error title=heapward::%s\n", result->failure);
    g_autoptr(GPtrArray) warnings = run_warnings(result);
    for (unsigned i = 0; i < warnings->len; i++) {
        fputs("::warning title=heapward::", out);
        print_escaped(out, warnings->pdata[i], SPECIAL_IN_MESSAGE);
        fputc('\n', out);
    }
}
