/* heapward replay: the time and memory of a trace's calls on other allocators. */
#include "cli/cmd/trace_flags.h"
#include "cli/output/json.h"
#include "cli/output/replay_report.h"

enum { DEFAULT_RUNS = 3, MOST_RUNS = 1000 };

static bool replay(const struct command *command, struct trace *trace, char **allocators, unsigned runs,
                   bool json, GError **error)
{
    g_auto(Plan) plan = {.descriptor = -1};
    if (!plan_make(&plan, trace, error))
        return false;
    g_autoptr(GArray) results = replay_all(&plan, allocators, runs, error);
    if (!results)
        return false;
    if (json) {
        json_print(stdout, json_replay(trace, &plan, results, runs));
    } else {
        warn_of_problems(command, trace);
        print_replay(stdout, &plan, results, runs);
    }
    return true;
}

static bool parse_and_replay(const struct command *command, char **argv, GError **error)
{
    g_auto(GStrv) named = NULL;
    g_autofree char *format = NULL, *runs_text = NULL;
    struct trace_flags flags = {0};
    const GOptionEntry table[] = {
        {"allocator", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &named, "Shared libraries to compare with glibc",
         "LIB..."},
        {"runs", 0, 0, G_OPTION_ARG_STRING, &runs_text, "Take the median of this many runs (3)", "N"},
        TRACE_PROCESS_ENTRY(&flags),
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "text (the default) or json", "FORMAT"},
        {0},
    };
    g_auto(GStrv) operands =
        command_parse(command, argv, (const GOptionEntry *const[]){table, NULL}, 1, G_MAXUINT, error);
    g_autofree char *process = flags.process;
    guint64 runs = DEFAULT_RUNS;
    if (!operands)
        return false;
    if (operands[1] && !named)
        return fail(error,
                    "expected one trace, and --allocator before the libraries; see 'heapward replay --help'");
    if (format && !g_str_equal(format, "text") && !g_str_equal(format, "json"))
        return fail(error, "unknown format '%s'; use text or json", format);
    if (runs_text && !g_ascii_string_to_unsigned(runs_text, 10, 1, MOST_RUNS, &runs, NULL))
        return fail(error, "--runs takes a number from 1 to %d, not '%s'", MOST_RUNS, runs_text);

    /* All but the first library after an --allocator are left as operands. */
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (named)
        g_strv_builder_addv(builder, (const char **)named);
    g_strv_builder_addv(builder, (const char **)operands + 1);
    g_auto(GStrv) allocators = g_strv_builder_end(builder);
    g_autoptr(Trace) trace = open_one_process(command, operands[0], process, error);
    return trace && replay(command, trace, allocators, (unsigned)runs, g_strcmp0(format, "json") == 0, error);
}

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    return parse_and_replay(command, argv, &error) ? STATUS_OK : command_failed(command, error);
}

const struct command command_replay = {
    .name = "replay",
    .operands = "TRACE --allocator LIB...",
    .summary = "Measure the time and peak RSS of a trace's calls on each allocator",
    .examples = "  heapward replay app.trace --allocator libmcheck libjemalloc.so.2\n"
                "  heapward replay app.trace --runs 9 --allocator ./libmimalloc.so\n",
    .run = run,
};
