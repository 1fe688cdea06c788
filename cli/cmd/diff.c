/* heapward diff: what grew between two heaps, or two traces. */
#include "cli/cmd/question.h"
#include "cli/cmd/trace_flags.h"
#include "cli/output/heap/diff_report.h"
#include "cli/output/json.h"

enum { TEXT_ROWS = 10 };

struct diff_flags {
    struct trace_flags input; /* all but `process` serve heaps too */
    struct target_source earlier, later;
    const char *by;
    gboolean unfreed;
    bool json;
    size_t limit;
};

static bool parse_flags(struct diff_flags *flags, struct invocation *invocation, GError **error)
{
    const char *limit = NULL, *pid = NULL, *format_text = NULL;
    const GOptionEntry table[] = {
        {"by", 0, 0, G_OPTION_ARG_STRING, &flags->by, "Only by site, size, type, context or root", "KEY"},
        LIMIT_FLAG(&limit),
        WRAPPER_FLAG(&flags->input.wrappers),
        PROCESS_FLAG(&flags->input.process),
        {"unfreed", 0, 0, G_OPTION_ARG_NONE, &flags->unfreed,
         "Compare what traces never freed, not their peaks", NULL},
        {"pid", 'p', 0, G_OPTION_ARG_STRING, &pid, "Read a running process as the later heap", "PID"},
        EXE_FLAG(&flags->input.executable),
        SYSROOT_FLAG(&flags->input.sysroot),
        FORMAT_FLAG(&format_text, " or json"),
        {0},
    };
    enum format format = FORMAT_TEXT;
    if (!command_parse(invocation, (const GOptionEntry *[]){table, NULL}, 1, 2, error) ||
        !parse_format(format_text, FORMAT_JSON, &format, error))
        return false;
    if (!invocation->operands[1] == !pid)
        return fail(error, "expected two files, or a core and --pid PID; see 'heapward diff --help'");
    flags->earlier = flags->later =
        (struct target_source){.executable = flags->input.executable, .sysroot = flags->input.sysroot};
    flags->earlier.core = invocation->operands[0];
    flags->later.core = invocation->operands[1];
    flags->json = format == FORMAT_JSON;
    flags->limit = flags->json ? 0 : TEXT_ROWS;
    return parse_limit(limit, &flags->limit, error) && parse_pid(pid, &flags->later.pid, error);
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
    comparison_add(comparison, by, old, new);
    comparison->complete = groups_are_complete(before->heap, by) && groups_are_complete(after->heap, by);
    return true;
}

static bool compare_heaps(struct comparison *comparison, const struct diff_flags *flags, GError **error)
{
    if (flags->input.process || flags->unfreed)
        return fail(error, "--process and --unfreed are for traces");
    if (comparison->first == BY_RETAINED)
        return fail(error, "a block's address means little in another heap; try --by root");
    /* One for both, so that a site has the same name in each. */
    g_autoptr(Wrappers) wrappers = wrappers_new(flags->input.wrappers);
    unsigned parts = flags->by ? 0 : HEAP_OR_UNKNOWN;
    g_auto(Question) before = {0}, after = {0};
    if (!question_open(&before, &flags->earlier, parts, wrappers, error) ||
        !question_open(&after, &flags->later, parts, wrappers, error))
        return false;
    comparison->subject = "Live blocks";
    comparison->is_narrowed = flags->by != NULL;
    comparison_add_memory(comparison, before.heap, after.heap);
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
    g_autoptr(Rows) old = rows_of_trace(comparison, flags, flags->earlier.core, error);
    g_autoptr(Rows) new = old ? rows_of_trace(comparison, flags, flags->later.core, error) : NULL;
    if (!new)
        return false;
    comparison_add(comparison, BY_SITE, old, new);
    return true;
}

static int run(struct invocation *invocation, GError **error)
{
    struct diff_flags flags = {0};
    g_auto(Comparison) comparison = {0};
    if (!parse_flags(&flags, invocation, error) || !parse_grouping(flags.by, &comparison.first, error))
        return STATUS_ERROR;
    bool traces = trace_is_trace(flags.earlier.core);
    if (traces != (flags.later.core && trace_is_trace(flags.later.core))) {
        fail(error, "only one of the two is a trace; give two traces, or two heaps");
        return STATUS_ERROR;
    }
    if (!(traces ? compare_traces : compare_heaps)(&comparison, &flags, error))
        return STATUS_ERROR;

    for (enum grouping by = 0; by < GROUPINGS; by++)
        if (comparison.changes[by])
            rows_sort(comparison.changes[by], flags.json ? flags.limit : 0);
    if (flags.json)
        json_print(stdout, json_diff(&comparison));
    else
        print_diff(stdout, &flags.later, traces, &comparison, flags.limit);
    return STATUS_OK;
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
