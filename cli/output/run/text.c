#include "cli/base/path.h"
#include "cli/base/printable.h"
#include "cli/base/units.h"
#include "cli/output/finding_text.h"
#include "cli/output/run/formats.h"
#include "cli/output/terminal.h"
#include "cli/run/endings.h"
#include "cli/run/suppressions.h"
#include "cli/run/unchecked.h"

enum { MOST_UNCHECKED_SHOWN = 20 };

G_GNUC_PRINTF(2, 3) static void add_warning(GPtrArray *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(warnings, printable(sentence));
}

static void add_skipped_checks(GPtrArray *warnings, const GArray *skipped)
{
    for (unsigned i = 0; i < MIN(skipped->len, MOST_UNCHECKED_SHOWN); i++) {
        const struct skipped_check *entry = &g_array_index(skipped, struct skipped_check, i);
        g_autofree char *times = g_strdup_printf(" (%s times)", human_count(entry->count).text);
        add_warning(warnings, "%s not checked at the end of %s%s: %s",
                    entry->check == CHECK_OF_LEAKS ? "leaks were" : "the heap was",
                    path_for_display(entry->program), entry->count > 1 ? times : "", entry->reason);
    }
    if (skipped->len > MOST_UNCHECKED_SHOWN)
        add_warning(warnings, "%u more programs missed a check; the JSON report lists them all",
                    skipped->len - MOST_UNCHECKED_SHOWN);
}

static void add_unused_suppressions(GPtrArray *warnings, const struct suppressions *suppressions)
{
    enum { MOST_SHOWN = 100 };
    unsigned total;
    g_autoptr(GArray) unused = suppressions_unused(suppressions, MOST_SHOWN, &total);
    for (unsigned i = 0; i < unused->len; i++) {
        const struct unused_suppression *entry = &g_array_index(unused, struct unused_suppression, i);
        add_warning(warnings, "unused suppression at %s:%u: %s:%s", entry->file, entry->line, entry->kind,
                    entry->pattern);
    }
    if (total > unused->len)
        add_warning(warnings, "%s more suppressions were unused", human_count(total - unused->len).text);
}

GPtrArray *run_warnings(const struct run_result *result)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < MIN(result->unchecked->len, MOST_UNCHECKED_SHOWN); i++) {
        const struct unchecked *entry = &g_array_index(result->unchecked, struct unchecked, i);
        g_autofree char *times = g_strdup_printf(" (%s times)", human_count(entry->count).text);
        add_warning(warnings, "%s was not checked%s: %s", path_for_display(entry->program),
                    entry->count > 1 ? times : "", unchecked_explanation(entry->reason));
    }
    if (result->unchecked->len > MOST_UNCHECKED_SHOWN)
        add_warning(warnings, "%u more programs were not checked; the JSON report lists them all",
                    result->unchecked->len - MOST_UNCHECKED_SHOWN);
    add_skipped_checks(warnings, result->skipped_checks);
    for (unsigned i = 0; i < result->notices->len; i++)
        add_warning(warnings, "%s", (const char *)result->notices->pdata[i]);
    add_unused_suppressions(warnings, result->suppressions);
    return warnings;
}

static void print_crash_count(FILE *out, const GPtrArray *crashes)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < crashes->len; i++)
        count += ((const struct resolved_finding *)crashes->pdata[i])->facts.count;
    if (count > 0) {
        print_styled(out, STYLE_ERROR, "%s crash%s", human_count(count).text, count == 1 ? "" : "es");
        fputs(", ", out);
    }
}

static void print_gaps(FILE *out, const struct run_result *result)
{
    uint64_t unchecked = 0, skipped = 0;
    for (unsigned i = 0; i < result->unchecked->len; i++)
        unchecked += g_array_index(result->unchecked, struct unchecked, i).count;
    for (unsigned i = 0; i < result->skipped_checks->len; i++)
        skipped += g_array_index(result->skipped_checks, struct skipped_check, i).count;
    if (unchecked)
        fprintf(out, ", %s not checked", human_count(unchecked).text);
    if (skipped)
        fprintf(out, "; %s check%s skipped", human_count(skipped).text, plural(skipped));
}

static void print_verdict(FILE *out, const struct run_result *result)
{
    fputs("heapward: ", out);
    print_crash_count(out, result->crashes);
    if (result->failure && result->findings->len == 0) {
        print_styled(out, STYLE_ERROR, "%s", result->failure);
        fputc('\n', out);
        return;
    }
    if (result->findings->len == 0)
        print_styled(out, result->complete && result->crashes->len == 0 ? STYLE_GOOD : STYLE_WARNING,
                     "no findings");
    else
        print_styled(out, STYLE_ERROR, "%s finding%s", human_count(result->findings->len).text,
                     plural(result->findings->len));
    if (result->suppressed->len)
        fprintf(out, ", %s suppressed", human_count(result->suppressed->len).text);
    fprintf(out, "; %s process%s checked", human_count(result->processes).text,
            result->processes == 1 ? "" : "es");
    print_gaps(out, result);
    if (result->failed_stacks)
        fprintf(out, "; %s allocation%s made to fail", human_count(result->failed_stacks).text,
                plural(result->failed_stacks));
    fputc('\n', out);
}

void print_run_summary(FILE *out, const struct run_result *result)
{
    g_autoptr(GPtrArray) warnings = run_warnings(result);
    for (unsigned i = 0; i < warnings->len; i++) {
        print_styled(out, STYLE_WARNING, "heapward:");
        print_line(out, " %s", (const char *)warnings->pdata[i]);
    }
    if (result->system_leaks)
        print_line(out, "heapward: system tools leaked %s block%s, which only --system-leaks reports",
                   human_count(result->system_leaks).text, plural(result->system_leaks));
    print_verdict(out, result);
}

void print_run_text(FILE *out, const struct run_result *result)
{
    for (unsigned i = 0; i < crashes_to_list(result); i++) {
        print_crash(out, result->crashes->pdata[i]);
        fputc('\n', out);
    }
    print_findings(out, result->findings);
    print_run_summary(out, result);
}
