/* heapward replay: the time and memory of a trace's calls on other allocators. */
#include "cli/cmd/trace_flags.h"
#include "cli/output/json.h"
#include "cli/output/trace/replay_report.h"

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

/* All but the first library after an --allocator are left as operands. */
static char **list_allocators(const char **named, char **operands, GError **error)
{
    if (!named && *operands) {
        fail(error, "expected one trace, and --allocator before the libraries; see 'heapward replay --help'");
        return NULL;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (named)
        g_strv_builder_addv(builder, named);
    g_strv_builder_addv(builder, (const char **)operands);
    return g_strv_builder_end(builder);
}

static int run(struct invocation *invocation, GError **error)
{
    const char **named = NULL, *runs_text = NULL, *process = NULL, *format_text = NULL;
    const GOptionEntry table[] = {
        {"allocator", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &named, "Shared libraries to compare with glibc",
         "LIB..."},
        {"runs", 0, 0, G_OPTION_ARG_STRING, &runs_text, "Take the median of this many runs (3)", "N"},
        PROCESS_FLAG(&process),
        FORMAT_FLAG(&format_text, " or json"),
        {0},
    };
    enum format format = FORMAT_TEXT;
    uint64_t runs = DEFAULT_RUNS;
    if (!command_parse(invocation, (const GOptionEntry *[]){table, NULL}, 1, G_MAXUINT, error) ||
        !parse_format(format_text, FORMAT_JSON, &format, error) ||
        !parse_count("runs", runs_text, 1, MOST_RUNS, &runs, error))
        return STATUS_ERROR;
    g_auto(GStrv) allocators = list_allocators(named, invocation->operands + 1, error);
    if (!allocators)
        return STATUS_ERROR;

    g_autoptr(Trace) trace = open_one_process(invocation->command, invocation->operands[0],
                                              &(struct trace_flags){.process = process}, error);
    bool replayed =
        trace && replay(invocation->command, trace, allocators, (unsigned)runs, format == FORMAT_JSON, error);
    return replayed ? STATUS_OK : STATUS_ERROR;
}

const struct command command_replay = {
    .name = "replay",
    .operands = "TRACE --allocator LIB...",
    .summary = "Measure the time and peak RSS of a trace's calls on each allocator",
    .examples = "  heapward replay app.trace --allocator libmcheck libjemalloc.so.2\n"
                "  heapward replay app.trace --runs 9 --allocator ./libmimalloc.so\n",
    .run = run,
};
