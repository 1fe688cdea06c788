/* heapward diff: what grew between two heaps, or two traces. */
#include "cli/cmd/question.h"
#include "cli/cmd/trace_flags.h"
#include "cli/output/diff_report.h"
#include "cli/output/json.h"

enum { TEXT_ROWS = 10 };

typedef struct diff_flags {
    struct trace_flags input; /* all but `process` serve heaps too */
    char **operands;
    char *by, *limit, *format, *pid;
    gboolean unfreed;
} DiffFlags;

static void diff_flags_clear(struct diff_flags *flags)
{
    g_strfreev(flags->operands);
    g_strfreev(flags->input.wrappers);
    char *texts[] = {flags->by,
                     flags->limit,
                     flags->format,
                     flags->pid,
                     flags->input.executable,
                     flags->input.sysroot,
                     flags->input.process};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiffFlags, diff_flags_clear)

static bool parse_flags(struct diff_flags *flags, const struct command *command, char **argv, GError **error)
{
    const GOptionEntry table[] = {
        BY_FLAG(&flags->by, "Only by site, size, type, context or root"),
        LIMIT_FLAG(&flags->limit),
        WRAPPER_FLAG(&flags->input.wrappers),
        TRACE_PROCESS_ENTRY(&flags->input),
        {"unfreed", 0, 0, G_OPTION_ARG_NONE, &flags->unfreed,
         "Compare what traces never freed, not their peaks", NULL},
        {"pid", 'p', 0, G_OPTION_ARG_STRING, &flags->pid, "Read a running process as the later heap", "PID"},
        {"exe", 0, 0, G_OPTION_ARG_FILENAME, &flags->input.executable, "Where the program is now", "FILE"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &flags->input.sysroot, "Where its libraries are now", "DIR"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &flags->format, "text (the default) or json", "FORMAT"},
        {0},
    };
    flags->operands = command_parse(command, argv, (const GOptionEntry *const[]){table, NULL}, 1, 2, error);
    if (!flags->operands)
        return false;
    if (!flags->operands[1] == !flags->pid)
        return fail(error, "expected two files, or a core and --pid PID; see 'heapward diff --help'");
    if (flags->format && !g_str_equal(flags->format, "text") && !g_str_equal(flags->format, "json"))
        return fail(error, "unknown format '%s'; use text or json", flags->format);
    return true;
}

static void record(struct comparison *comparison, enum grouping by, const struct rows *before,
                   const struct rows *after)
{
    comparison->before = (struct block_totals){(uint64_t)before->blocks, (uint64_t)before->bytes};
    comparison->after = (struct block_totals){(uint64_t)after->blocks, (uint64_t)after->bytes};
    comparison->changes[by] = rows_difference(before, after);
}

static bool compare_by(struct comparison *comparison, struct survey *before, struct survey *after,
                       enum grouping by, GError **error)
{
    if (!check_grouping(before, by, error) || !check_grouping(after, by, error))
        return false;
    g_autoptr(Rows) old = group_blocks(before, &(struct group_request){.by = by}, error);
    g_autoptr(Rows) new =
        old ? group_blocks(after, &(struct group_request){.by = by, .earlier = &before->heap->blocks}, error)
            : NULL;
    if (!new)
        return false;
    record(comparison, by, old, new);
    comparison->complete = groups_are_complete(before->heap, by) && groups_are_complete(after->heap, by);
    return true;
}

static bool compare_heaps(struct comparison *comparison, const struct diff_flags *flags,
                          const struct target_source *later, GError **error)
{
    if (flags->input.process || flags->unfreed)
        return fail(error, "--process and --unfreed are for traces");
    if (comparison->first == BY_RETAINED)
        return fail(error, "a block's address means little in another heap; try --by root");
    /* One for both, so that a site has the same name in each. */
    g_autoptr(Wrappers) wrappers = wrappers_new((const char *const *)flags->input.wrappers);
    struct target_source earlier = *later;
    earlier.core = flags->operands[0];
    g_auto(Question) before = {0}, after = {0};
    if (!question_open(&before, &earlier, 0, wrappers, error) ||
        !question_open(&after, later, 0, wrappers, error))
        return false;
    comparison->subject = "Live blocks";
    if (flags->by)
        return compare_by(comparison, before.survey, after.survey, comparison->first, error);

    bool knows_sites = survey_knows_sites(before.survey) && survey_knows_sites(after.survey);
    comparison->first = knows_sites ? BY_SITE : BY_TYPE;
    return (!knows_sites || compare_by(comparison, before.survey, after.survey, BY_SITE, error)) &&
           compare_by(comparison, before.survey, after.survey, BY_TYPE, error) &&
           compare_by(comparison, before.survey, after.survey, BY_SIZE, error);
}

static struct rows *rows_of_trace(struct comparison *comparison, const struct diff_flags *flags,
                                  const char *path, GError **error)
{
    g_autoptr(Profile) profile = profile_path(path, &flags->input, error);
    if (!profile)
        return NULL;
    comparison->complete &= profile->complete;
    return profile_rows(profile, flags->unfreed ? PROFILE_UNFREED : PROFILE_PEAK);
}

static bool compare_traces(struct comparison *comparison, const struct diff_flags *flags, GError **error)
{
    if (comparison->first != BY_SITE)
        return fail(error, "traces can be compared only by site");
    comparison->subject = flags->unfreed ? "What was never freed" : "The peak";
    comparison->complete = true;
    g_autoptr(Rows) old = rows_of_trace(comparison, flags, flags->operands[0], error);
    g_autoptr(Rows) new = old ? rows_of_trace(comparison, flags, flags->operands[1], error) : NULL;
    if (!new)
        return false;
    record(comparison, BY_SITE, old, new);
    return true;
}

static bool diff(const struct command *command, char **argv, struct comparison *comparison, GError **error)
{
    g_auto(DiffFlags) flags = {0};
    if (!parse_flags(&flags, command, argv, error) || !parse_grouping(flags.by, &comparison->first, error))
        return false;
    bool json = g_strcmp0(flags.format, "json") == 0;
    size_t limit = json ? 0 : TEXT_ROWS;
    struct target_source later = {
        .core = flags.operands[1], .executable = flags.input.executable, .sysroot = flags.input.sysroot};
    if (!parse_limit(flags.limit, &limit, error) || (flags.pid && !parse_pid(flags.pid, &later.pid, error)))
        return false;

    bool traces = trace_is_trace(flags.operands[0]);
    if (traces != (later.core && trace_is_trace(later.core)))
        return fail(error, "only one of the two is a trace; give two traces, or two heaps");
    if (!(traces ? compare_traces(comparison, &flags, error)
                 : compare_heaps(comparison, &flags, &later, error)))
        return false;
    for (enum grouping by = 0; by < GROUPINGS; by++)
        if (comparison->changes[by])
            rows_sort(comparison->changes[by], json ? limit : 0);
    if (json)
        json_print(stdout, json_diff(comparison));
    else
        print_diff(stdout, &later, traces, comparison, limit);
    return true;
}

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct comparison comparison = {0};
    bool done = diff(command, argv, &comparison, &error);
    for (enum grouping by = 0; by < GROUPINGS; by++)
        rows_free(comparison.changes[by]);
    return done ? STATUS_OK : command_failed(command, error);
}

const struct command command_diff = {
    .name = "diff",
    .operands = "HEAP HEAP | TRACE TRACE",
    .summary = "Show what grew between two heaps, or two traces",
    .examples = "  heapward diff morning.core evening.core\n"
                "  heapward diff morning.core --pid 4242 --by root\n"
                "  heapward diff old.trace new.trace\n",
    .run = run,
};
