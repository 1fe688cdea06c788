#include "cli/output/run/reports.h"

#include "cli/base/output.h"
#include "cli/base/overwrite.h"
#include "cli/base/spelling.h"
#include "cli/output/run/formats.h"
#include "cli/run/suppressions.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef void run_printer(FILE *out, const struct run_result *result);

static const struct {
    const char *name;
    run_printer *print;
} formats[] = {
    {"text", print_run_text},   {"json", print_run_json},     {"junit", print_run_junit},
    {"sarif", print_run_sarif}, {"github", print_run_github}, {"suppressions", print_run_suppressions},
};

struct report {
    run_printer *print;
    char *path; /* "-" for standard output */
};

struct run_reports {
    GArray *list;
    struct report_settings settings;
    unsigned entries_shown; /* findings and crashes, on standard error, while the command was still running */
};

static run_printer *find_format(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (strcmp(formats[i].name, name) == 0)
            return formats[i].print;
        names[i] = formats[i].name;
    }
    const char *nearest = nearest_word(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    if (nearest)
        fail(error, "unknown report format '%s'; did you mean '%s'?", name, nearest);
    else
        fail(error, "unknown report format '%s'; --report takes FORMAT:FILE, with one of %s", name, all);
    return NULL;
}

static bool check_writable(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        errno = EISDIR;
    else if (access(path, W_OK) == 0 || (errno == ENOENT && access(folder, W_OK | X_OK) == 0))
        return true;
    return fail_errno(error, "cannot write a report to %s", path);
}

static bool add_report(struct run_reports *reports, const char *request, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(request, ":", 2);
    struct report report = {.print = find_format(parts[0] ? parts[0] : "", error)};
    if (!report.print)
        return false;
    const char *path = parts[1] ? parts[1] : "-";
    if (!*path)
        return fail(error, "no file after '%s'; write '-' for standard output", request);
    if (!output_is_stream(path) && !check_writable(path, error))
        return false;
    if (outputs_collide(path, reports->settings.core))
        return fail(error, "a report and the core would both go to %s", path);
    for (unsigned i = 0; i < reports->list->len; i++)
        if (outputs_collide(g_array_index(reports->list, struct report, i).path, path))
            return fail(error, "two reports would go to %s", path);
    report.path = g_strdup(path);
    g_array_append_val(reports->list, report);
    return true;
}

struct run_reports *run_reports_new(const struct report_settings *settings, GError **error)
{
    struct run_reports *reports = g_new(struct run_reports, 1);
    *reports =
        (struct run_reports){.list = g_array_new(FALSE, FALSE, sizeof(struct report)), .settings = *settings};
    for (char *const *requests = settings->requests; requests && *requests; requests++) {
        if (!add_report(reports, *requests, error)) {
            run_reports_free(reports);
            return NULL;
        }
    }
    return reports;
}

void run_reports_free(struct run_reports *reports)
{
    for (unsigned i = 0; i < reports->list->len; i++)
        g_free(g_array_index(reports->list, struct report, i).path);
    g_array_unref(reports->list);
    g_free(reports);
}

bool run_reports_spare(const struct run_reports *reports, const char *input, enum run_input kind,
                       GError **error)
{
    for (unsigned i = 0; i < reports->list->len; i++) {
        const struct report *report = &g_array_index(reports->list, struct report, i);
        bool may_replace = kind == INPUT_OF_SUPPRESSIONS && report->print == print_run_suppressions;
        if (!may_replace && !check_no_overwrite(report->path, input, error))
            return false;
    }
    return check_no_overwrite(reports->settings.core, input, error);
}

static bool has_format(const struct run_reports *reports, run_printer *print)
{
    for (unsigned i = 0; i < reports->list->len; i++)
        if (g_array_index(reports->list, struct report, i).print == print)
            return true;
    return false;
}

bool run_reports_make_baseline(const struct run_reports *reports)
{
    return has_format(reports, print_run_suppressions);
}

bool run_reports_plan_baseline(const struct run_reports *reports, struct suppressions *suppressions,
                               GError **error)
{
    for (unsigned i = 0; i < reports->list->len; i++) {
        const struct report *report = &g_array_index(reports->list, struct report, i);
        if (report->print == print_run_suppressions)
            return suppressions_plan_baseline(suppressions,
                                              output_is_stream(report->path) ? NULL : report->path, error);
    }
    return true;
}

static bool write_report(const struct run_reports *reports, const struct report *report,
                         const struct run_result *result, GError **error)
{
    bool has_bytes = reports->settings.show_bytes && report->print != print_run_suppressions;
    g_auto(Output) out = {0};
    if (!output_open(&out, report->path, has_bytes ? OUTPUT_PRIVATE : OUTPUT_SHARED, error))
        return false;
    /* An annotation counts only at the start of a line, and the command may have left one unfinished. */
    if (report->print == print_run_github && output_is_stream(report->path) && run_has_annotations(result))
        fputc('\n', out.file);
    report->print(out.file, result);
    return output_commit(&out, error);
}

static void withhold_bytes(const GPtrArray *findings, bool withheld)
{
    for (unsigned i = 0; i < findings->len; i++) {
        struct finding *facts = &((struct resolved_finding *)findings->pdata[i])->facts;
        facts->flags &= (uint16_t)~FINDING_BYTES_WITHHELD;
        facts->flags |= withheld ? FINDING_BYTES_WITHHELD : 0;
    }
}

static void tell_user(struct run_reports *reports, const struct run_result *result)
{
    if (reports->settings.quiet && result->complete && result->findings->len == 0 &&
        crashes_to_list(result) == 0)
        return;
    unsigned entries = result->findings->len + crashes_to_list(result);
    if (!has_format(reports, print_run_text) && entries > reports->entries_shown)
        print_run_text(stderr, result);
    else
        print_run_summary(stderr, result);
    reports->entries_shown = entries;
    fflush(stderr);
}

bool run_reports_write(struct run_reports *reports, const struct run_result *result, GError **error)
{
    bool written = true;
    withhold_bytes(result->findings, !reports->settings.show_bytes);
    withhold_bytes(result->suppressed, !reports->settings.show_bytes);
    for (unsigned i = 0; i < reports->list->len; i++) {
        const struct report *report = &g_array_index(reports->list, struct report, i);
        if (result->exit_status >= 0 || !output_is_stream(report->path))
            written &= write_report(reports, report, result, written ? error : NULL);
    }
    withhold_bytes(result->findings, false);
    tell_user(reports, result);
    return written;
}
