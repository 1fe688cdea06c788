/* JUnit XML: a test case for the command, a failed one for each finding, a skipped one for each that was
 * suppressed. */
#include "cli/output/finding_text.h"
#include "cli/output/run/formats.h"

/* Escapes every argument as markup.  They must be printable already: XML has no way to hold the rest. */
G_GNUC_PRINTF(2, 3) static void print_markup(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(markup, out);
}

static void print_case(FILE *out, const struct resolved_finding *finding, bool suppressed)
{
    g_autofree char *title = finding_title(finding);
    g_autofree char *sentence = finding_sentence(finding);
    g_autofree char *text = finding_to_text(finding);
    print_markup(out, "    <testcase classname=\"heapward.%s\" name=\"%s [%s]\" time=\"0\">\n",
                 resolved_finding_kind(finding), title, resolved_finding_fingerprint(finding));
    if (suppressed)
        fputs("      <skipped message=\"suppressed\"/>\n", out);
    else
        print_markup(out, "      <failure type=\"%s\" message=\"%s\">%s</failure>\n",
                     resolved_finding_kind(finding), sentence, text);
    fputs("    </testcase>\n", out);
}

static void print_crashes(FILE *out, const struct run_result *result)
{
    if (crashes_to_list(result) == 0)
        return;
    fputs("      <system-err>", out);
    for (unsigned i = 0; i < crashes_to_list(result); i++) {
        g_autofree char *text = crash_to_text(result->crashes->pdata[i]);
        print_markup(out, "%s", text);
    }
    fputs("</system-err>\n", out);
}

void print_run_junit(FILE *out, const struct run_result *result)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"heapward\" tests=\"%u\" failures=\"%u\" errors=\"%d\" skipped=\"%u\" "
            "time=\"0\">\n",
            1 + result->findings->len + result->suppressed->len, result->findings->len,
            result->failure != NULL, result->suppressed->len);
    print_markup(out, "    <testcase classname=\"heapward\" name=\"%s ran under the checks\" time=\"0\">\n",
                 result->command);
    if (result->failure)
        print_markup(out, "      <error type=\"unchecked\" message=\"%s\"/>\n", result->failure);
    print_crashes(out, result);
    fputs("    </testcase>\n", out);
    for (unsigned i = 0; i < result->findings->len; i++)
        print_case(out, result->findings->pdata[i], false);
    for (unsigned i = 0; i < result->suppressed->len; i++)
        print_case(out, result->suppressed->pdata[i], true);

    g_autoptr(GPtrArray) warnings = run_warnings(result);
    fputs("    <system-err>", out);
    for (unsigned i = 0; i < warnings->len; i++)
        print_markup(out, "%s\n", (const char *)warnings->pdata[i]);
    fputs("</system-err>\n  </testsuite>\n</testsuites>\n", out);
}
