#include "cli/output/run/reports.h"

#include "cli/base/spelling.h"
#include "cli/output/run/formats.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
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
    char *path; /* NULL for standard output */
};

struct run_reports {
    GArray *list;
    bool quiet;
    unsigned findings_shown; /* on standard error, while the command was still running */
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
    const char *path =
        parts[1] && strcmp(parts[1], "-") != 0 && strcmp(parts[1], "/dev/stdout") != 0 ? parts[1] : NULL;
    if (path && !*path)
        return fail(error, "no file after '%s'; write '-' for standard output", request);
    if (path && !check_writable(path, error))
        return false;
    for (unsigned i = 0; path && i < reports->list->len; i++)
        if (g_strcmp0(g_array_index(reports->list, struct report, i).path, path) == 0 &&
            !g_str_has_prefix(path, "/dev/"))
            return fail(error, "two reports would go to %s", path);
    report.path = g_strdup(path);
    g_array_append_val(reports->list, report);
    return true;
}

struct run_reports *run_reports_new(char *const *requests, bool quiet, GError **error)
{
    struct run_reports *reports = g_new(struct run_reports, 1);
    *reports = (struct run_reports){.list = g_array_new(FALSE, FALSE, sizeof(struct report)), .quiet = quiet};
    for (; requests && *requests; requests++) {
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

static bool is_stream(const char *path)
{
    struct stat status;
    return !path || strcmp(path, "/dev/stderr") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static bool write_report(const struct report *report, const struct run_result *result, GError **error)
{
    const char *name = report->path ? report->path : "standard output";
    FILE *out = report->path ? fopen(report->path, is_stream(report->path) ? "ae" : "we")
                             : fdopen(dup(STDOUT_FILENO), "w");
    if (!out)
        return fail_errno(error, "cannot write a report to %s", name);
    report->print(out, result);
    bool failed = ferror(out);
    return (fclose(out) == 0 && !failed) || fail_errno(error, "cannot write a report to %s", name);
}

static void tell_user(struct run_reports *reports, const struct run_result *result)
{
    if (reports->quiet && result->findings->len == 0 && result->processes > 0)
        return;
    if (!has_format(reports, print_run_text) && result->findings->len > reports->findings_shown)
        print_run_text(stderr, result);
    else
        print_run_summary(stderr, result);
    reports->findings_shown = result->findings->len;
    fflush(stderr);
}

bool run_reports_write(struct run_reports *reports, const struct run_result *result, GError **error)
{
    bool written = true;
    for (unsigned i = 0; i < reports->list->len; i++) {
        const struct report *report = &g_array_index(reports->list, struct report, i);
        if (result->exit_status >= 0 || !is_stream(report->path))
            written &= write_report(report, result, written ? error : NULL);
    }
    tell_user(reports, result);
    return written;
}
