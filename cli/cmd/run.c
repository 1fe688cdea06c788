/* heapward run: checks a command, and every process under it. */
#include "cli/run/run.h"
#include "cli/base/preload.h"
#include "cli/cmd/flags.h"
#include "cli/output/run/reports.h"
#include "cli/run/suppressions.h"

#include <stdio.h>

enum { DEFAULT_ERROR_STATUS = 23, HIGHEST_STATUS = 255, MOST_JOBS = 256, DEFAULT_LINGER_SECONDS = 2 };
#define LONGEST_SECONDS 1e7

static struct {
    char *level, *core, **suppressions, **reports;
    gboolean leaks, system_leaks, crashes, keep_going, hunt, fail_each, deep, show_bytes, quiet;
    int error_status, jobs;
    double timeout, time_limit, linger;
} flags = {.error_status = DEFAULT_ERROR_STATUS, .linger = DEFAULT_LINGER_SECONDS};

static const GOptionEntry entries[] = {
    {"level", 0, 0, G_OPTION_ARG_STRING, &flags.level, "fast, full (the default) or guard", "LEVEL"},
    {"leaks", 0, 0, G_OPTION_ARG_NONE, &flags.leaks, "Report blocks that nothing points to at exit", NULL},
    {"system-leaks", 0, 0, G_OPTION_ARG_NONE, &flags.system_leaks,
     "The same, in the shell, the compiler and other system tools too", NULL},
    {"crashes", 0, 0, G_OPTION_ARG_NONE, &flags.crashes, "Make a crash of any process a finding", NULL},
    {"keep-going", 0, 0, G_OPTION_ARG_NONE, &flags.keep_going, "Let a process go on after a finding", NULL},
    {"deep", 0, 0, G_OPTION_ARG_NONE, &flags.deep,
     "Run several times, to find uninitialised reads and those just out of bounds", NULL},
    {"hunt", 0, 0, G_OPTION_ARG_NONE, &flags.hunt, "Run again to catch the write behind damage found later",
     NULL},
    {"fail-each", 0, 0, G_OPTION_ARG_NONE, &flags.fail_each,
     "Run again for each allocating stack, and make it fail", NULL},
    {"jobs", 'j', 0, G_OPTION_ARG_INT, &flags.jobs,
     "Runs at a time for --fail-each (default: one for each CPU)", "N"},
    {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &flags.timeout, "Time limit for each run after the first",
     "SECONDS"},
    {"time-limit", 0, 0, G_OPTION_ARG_DOUBLE, &flags.time_limit,
     "Time limit for all of those together; report what was found by then", "SECONDS"},
    {"suppressions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.suppressions,
     "Ignore the findings that FILE lists; implies --keep-going", "FILE"},
    {"report", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.reports,
     "Write text, json, junit, sarif, github or suppressions; FILE may be -", "FORMAT:FILE"},
    {"show-bytes", 0, 0, G_OPTION_ARG_NONE, &flags.show_bytes,
     "Put overwritten heap bytes in reports, and make their files private", NULL},
    {"core", 0, 0, G_OPTION_ARG_FILENAME, &flags.core,
     "Write the core of a process that halts at a finding or crashes", "FILE"},
    {"error-exitcode", 0, 0, G_OPTION_ARG_INT, &flags.error_status,
     "Status after findings, if the command's was 0 (default: 23)", "N"},
    {"linger", 0, 0, G_OPTION_ARG_DOUBLE, &flags.linger,
     "Wait this long for what the command leaves running (default: 2)", "SECONDS"},
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &flags.quiet, "Print nothing if all was checked and is well", NULL},
    {0},
};

static bool is_duration(double seconds)
{
    return seconds >= 0 && seconds <= LONGEST_SECONDS;
}

static bool check_flags(GError **error)
{
    static const char *const levels[] = {"fast", "full", "guard"};
    if (!parse_choice("level", flags.level, levels, G_N_ELEMENTS(levels), &(unsigned){0}, error))
        return false;
    if (flags.error_status < 0 || flags.error_status > HIGHEST_STATUS)
        return fail(error, "--error-exitcode takes a status from 0 to %d", HIGHEST_STATUS);
    if (flags.jobs < 0 || flags.jobs > MOST_JOBS)
        return fail(error, "--jobs takes a number from 1 to %d", MOST_JOBS);
    if (!is_duration(flags.timeout) || !is_duration(flags.time_limit) || !is_duration(flags.linger))
        return fail(error, "--time-limit, --timeout and --linger take from 0 to %.0f seconds",
                    LONGEST_SECONDS);
    return true;
}

static bool load_suppressions(struct suppressions *list, bool *any_file, GError **error)
{
    g_autofree char *inherited = suppressions_from_environment();
    *any_file = inherited || flags.suppressions;
    for (char **path = flags.suppressions; path && *path; path++)
        if (!suppressions_load(list, *path, error))
            return false;
    return !inherited || suppressions_load(list, inherited, error);
}

/* A baseline is meant to replace the suppressions that it was made with, and no other output may. */
static bool check_outputs(const struct run_reports *reports, char *const *command, GError **error)
{
    g_autofree char *inherited = suppressions_from_environment();
    g_autofree char *program = g_find_program_in_path(command[0]);
    g_autofree char *library = preload_find("libmcheck.so", NULL);
    bool spared = run_reports_spare(reports, inherited, INPUT_OF_SUPPRESSIONS, error) &&
                  run_reports_spare(reports, program, INPUT_OF_COMMAND, error) &&
                  run_reports_spare(reports, library, INPUT_OF_COMMAND, error) &&
                  run_reports_spare(reports, "-", INPUT_OF_COMMAND, error);
    for (char **path = flags.suppressions; spared && path && *path; path++)
        spared = run_reports_spare(reports, *path, INPUT_OF_SUPPRESSIONS, error);
    /* An argument that names a file is likely to be a script or its data. */
    for (char *const *word = command + 1; spared && *word; word++)
        spared = run_reports_spare(reports, *word, INPUT_OF_COMMAND, error);
    return spared;
}

/* The final result will be written too, and any failure reported then. */
static void write_interim_reports(const struct run_result *result, void *reports)
{
    run_reports_write(reports, result, NULL);
}

static int choose_status(const struct run_result *result)
{
    if (result->findings->len > 0)
        return result->exit_status != 0 ? result->exit_status : flags.error_status;
    bool fails = result->processes == 0 || (result->failure && result->exit_status == 0);
    return fails ? STATUS_OWN_FAILURE : result->exit_status;
}

static uint32_t kinds_not_sought(void)
{
    return (flags.leaks || flags.system_leaks ? 0 : 1u << FINDING_LEAK) |
           (flags.deep ? 0 : 1u << FINDING_UNINITIALIZED) | (flags.crashes ? 0 : 1u << FINDING_CRASH) |
           (flags.fail_each ? 0 : 1u << FINDING_FAILURE_CRASH | 1u << FINDING_FAILURE_HANG);
}

static int run(struct invocation *invocation, GError **error)
{
    g_autoptr(Suppressions) suppressions = suppressions_new();
    bool suppresses = false;
    if (!command_parse(invocation, (const GOptionEntry *[]){entries, NULL}, 1, G_MAXUINT, error) ||
        !check_flags(error) || !load_suppressions(suppressions, &suppresses, error))
        return STATUS_OWN_FAILURE;
    g_autoptr(RunReports) reports = run_reports_new(
        &(struct report_settings){flags.reports, flags.core, flags.quiet, flags.show_bytes}, error);
    if (!reports || !check_outputs(reports, invocation->operands, error) ||
        !run_reports_plan_baseline(reports, suppressions, error))
        return STATUS_OWN_FAILURE;
    suppressions->kinds_not_sought = kinds_not_sought();

    setvbuf(stderr, NULL, _IOLBF, 0);
    const struct run_settings settings = {
        .argv = invocation->operands,
        /* The first run's stacks must be those of the later ones, which need the full level. */
        .level = flags.deep && g_strcmp0(flags.level, "fast") == 0 ? "full" : flags.level,
        .core = flags.core,
        .suppressions = suppressions,
        .leaks = flags.leaks || flags.system_leaks,
        .system_leaks = flags.system_leaks,
        .crashes = flags.crashes,
        .keep_going = flags.keep_going || suppresses || run_reports_make_baseline(reports),
        .hunt = flags.hunt,
        .fail_each = flags.fail_each,
        .deep = flags.deep,
        .time_limit = (gint64)(flags.time_limit * G_TIME_SPAN_SECOND),
        .linger = (gint64)(flags.linger * G_TIME_SPAN_SECOND),
        .timeout = (gint64)(flags.timeout * G_TIME_SPAN_SECOND),
        .jobs = flags.jobs ? (unsigned)flags.jobs : g_get_num_processors(),
        .on_stall = write_interim_reports,
        .context = reports,
    };
    g_autoptr(RunResult) result = run_command(&settings, error);
    return result && run_reports_write(reports, result, error) ? choose_status(result) : STATUS_OWN_FAILURE;
}

const struct command command_run = {
    .name = "run",
    .operands = "-- COMMAND [ARGUMENT...]",
    .summary = "Check a command, and every process under it, for heap errors",
    .examples = "  heapward run -- make check\n"
                "  heapward run --leaks --report junit:heap.xml -- ctest\n"
                "  heapward run --deep --time-limit 600 -- make check\n"
                "  heapward run --hunt -- ./server --self-test\n"
                "  heapward run --report suppressions:known.supp -- make check\n"
                "  heapward run --fail-each --leaks -- ./parser input.txt\n",
    .wraps_program = true,
    .run = run,
};
