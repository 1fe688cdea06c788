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

static void print_annotation(FILE *out, const struct resolved_finding *finding)
{
    const char *path;
    const struct frame *frame = annotated_frame(finding, &path);
    fputs("::error ", out);
    if (path) {
        g_autofree char *shown = printable(path);
        fputs("file=", out);
        print_escaped(out, shown, SPECIAL_IN_PROPERTY);
        fprintf(out, ",line=%u,", MAX(frame->line, 1));
    }
    g_autofree char *text = finding_to_text(finding);
    fprintf(out, "title=%s::", resolved_finding_kind(finding));
    print_escaped(out, g_strchomp(text), SPECIAL_IN_MESSAGE);
    fputc('\n', out);
}

void print_run_github(FILE *out, const struct run_result *result)
{
    for (unsigned i = 0; i < result->findings->len; i++)
        print_annotation(out, result->findings->pdata[i]);
    g_autoptr(GPtrArray) warnings = run_warnings(result);
    for (unsigned i = 0; i < warnings->len; i++) {
        fputs("::warning title=heapward::", out);
        print_escaped(out, warnings->pdata[i], SPECIAL_IN_MESSAGE);
        fputc('\n', out);
    }
}
