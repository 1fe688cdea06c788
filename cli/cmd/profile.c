/* heapward profile: the peak, the leaks and the churn of a trace. */
#include "cli/output/trace/profile.h"
#include "cli/cmd/trace_flags.h"
#include "cli/output/json.h"
#include "cli/output/trace/folded.h"
#include "cli/output/trace/mtrace_text.h"
#include "cli/output/trace/pprof.h"

enum { BRIEF_ROWS = 5, TEXT_ROWS = 20, JSON_ROWS = 100 };

struct profile_flags {
    struct trace_flags trace;
    const char *path, *by, *limit, *format;
};

static bool parse_ranking(const char *text, const struct ranking **ranking, GError **error)
{
    const char *names[RANKINGS];
    for (size_t i = 0; i < RANKINGS; i++)
        names[i] = rankings[i].name;
    unsigned index = RANKINGS;
    bool parsed = parse_choice("ranking", text, names, RANKINGS, &index, error);
    *ranking = index < RANKINGS ? &rankings[index] : NULL;
    return parsed;
}

static bool write_stacks(struct profile *profile, enum format format, const struct ranking *ranking,
                         GError **error)
{
    g_autoptr(CallTree) tree = profile_tree(profile);
    unsigned measure = (ranking ? ranking : rankings)->measure;
    if (format == FORMAT_PPROF)
        return pprof_write(stdout, tree, measure, error);
    folded_write(stdout, tree, measure);
    return true;
}

static bool write_calls(const struct command *command, const struct profile_flags *flags, GError **error)
{
    g_autoptr(Trace) trace = open_one_process(command, flags->path, &flags->trace, error);
    if (!trace)
        return false;
    mtrace_text_write(stdout, trace);
    warn_of_problems(command, trace);
    return true;
}

static bool answer(const struct command *command, const struct profile_flags *flags, GError **error)
{
    enum format format = FORMAT_TEXT;
    const struct ranking *ranking = NULL;
    if (!parse_format(flags->format, FORMAT_MTRACE, &format, error) ||
        !parse_ranking(flags->by, &ranking, error))
        return false;
    size_t limit = format == FORMAT_JSON ? JSON_ROWS : ranking ? TEXT_ROWS : BRIEF_ROWS;
    if (!parse_limit(flags->limit, &limit, error))
        return false;
    if (format == FORMAT_MTRACE)
        return write_calls(command, flags, error);
    g_autoptr(Profile) profile = profile_path(flags->path, &flags->trace, error);
    if (!profile)
        return false;
    if (format == FORMAT_TEXT) {
        print_profile(stdout, profile, ranking, limit);
    } else if (format == FORMAT_JSON) {
        json_print(stdout, json_profile(profile, ranking, limit));
    } else {
        warn_of_problems(command, profile->trace);
        return write_stacks(profile, format, ranking, error);
    }
    return true;
}

static int run(struct invocation *invocation, GError **error)
{
    struct profile_flags flags = {0};
    const GOptionEntry table[] = {
        {"by", 0, 0, G_OPTION_ARG_STRING, &flags.by, "Only peak, unfreed, allocations, bytes or short-lived",
         "WHAT"},
        FLAG("from", 0, STRING, &flags.trace.from,
             "Start at this many seconds; -1h is an hour before the end", "TIME"),
        FLAG("to", 0, STRING, &flags.trace.to, "Stop at this time", "TIME"),
        LIMIT_FLAG(&flags.limit),
        WRAPPER_FLAG(&flags.trace.wrappers),
        PROCESS_FLAG(&flags.trace.process),
        EXE_FLAG(&flags.trace.executable),
        SYSROOT_FLAG(&flags.trace.sysroot),
        FORMAT_FLAG(&flags.format, ", json, folded, pprof or mtrace"),
        {0},
    };
    if (!command_parse(invocation, (const GOptionEntry *[]){table, NULL}, 1, 1, error))
        return STATUS_ERROR;
    flags.path = invocation->operands[0];
    return answer(invocation->command, &flags, error) ? STATUS_OK : STATUS_ERROR;
}

const struct command command_profile = {
    .name = "profile",
    .operands = "TRACE",
    .summary = "Show a trace's peak and who held it, what was never freed, and the busiest sites",
    .examples = "  heapward profile app.trace\n"
                "  heapward profile app.trace --by unfreed --process worker\n"
                "  heapward profile server.trace --by unfreed --from -1h\n"
                "  heapward profile app.trace --format pprof >app.pb.gz\n",
    .run = run,
};
