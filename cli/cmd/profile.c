/* heapward profile: the peak, the leaks and the churn of a trace. */
#include "cli/output/profile.h"
#include "cli/cmd/question.h"
#include "cli/cmd/trace_flags.h"
#include "cli/output/folded.h"
#include "cli/output/json.h"
#include "cli/output/mtrace_text.h"
#include "cli/output/pprof.h"

enum { BRIEF_ROWS = 5, TEXT_ROWS = 20, JSON_ROWS = 100 };

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_PPROF, FORMAT_MTRACE };

typedef struct profile_flags {
    struct trace_flags trace;
    char **operands;
    char *by, *limit, *format;
} ProfileFlags;

static void profile_flags_clear(struct profile_flags *flags)
{
    g_strfreev(flags->operands);
    g_strfreev(flags->trace.wrappers);
    char *texts[] = {
        flags->by,           flags->limit, flags->format, flags->trace.process, flags->trace.executable,
        flags->trace.sysroot};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProfileFlags, profile_flags_clear)

static bool parse_format(const char *name, enum format *format, GError **error)
{
    static const char *const names[] = {"text", "json", "folded", "pprof", "mtrace"};
    for (*format = 0; *format < G_N_ELEMENTS(names); ++*format)
        if (!name || g_str_equal(name, names[*format]))
            return true;
    return fail(error, "unknown format '%s'; use text, json, folded, pprof or mtrace", name);
}

static bool parse_ranking(const char *name, const struct ranking **ranking, GError **error)
{
    for (size_t i = 0; name && i < RANKINGS; i++)
        if (g_str_equal(name, rankings[i].name))
            *ranking = &rankings[i];
    return !name || *ranking ||
           fail(error, "cannot rank by '%s'; use peak, unfreed, allocations, bytes or short-lived", name);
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
    g_autoptr(Trace) trace = open_one_process(command, flags->operands[0], flags->trace.process, error);
    if (!trace)
        return false;
    mtrace_text_write(stdout, trace);
    warn_of_problems(command, trace);
    return true;
}

static bool answer(const struct command *command, const struct profile_flags *flags, GError **error)
{
    enum format format;
    const struct ranking *ranking = NULL;
    if (!parse_format(flags->format, &format, error) || !parse_ranking(flags->by, &ranking, error))
        return false;
    size_t limit = format == FORMAT_JSON ? JSON_ROWS : ranking ? TEXT_ROWS : BRIEF_ROWS;
    if (!parse_limit(flags->limit, &limit, error))
        return false;
    if (format == FORMAT_MTRACE)
        return write_calls(command, flags, error);
    g_autoptr(Profile) profile = profile_path(flags->operands[0], &flags->trace, error);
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

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    g_auto(ProfileFlags) flags = {0};
    const GOptionEntry table[] = {
        {"by", 0, 0, G_OPTION_ARG_STRING, &flags.by, "Only peak, unfreed, allocations, bytes or short-lived",
         "WHAT"},
        LIMIT_FLAG(&flags.limit),
        WRAPPER_FLAG(&flags.trace.wrappers),
        TRACE_PROCESS_ENTRY(&flags.trace),
        {"exe", 0, 0, G_OPTION_ARG_FILENAME, &flags.trace.executable, "Where the program is now", "FILE"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &flags.trace.sysroot, "Where its libraries are now", "DIR"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &flags.format,
         "text (the default), json, folded, pprof or mtrace", "FORMAT"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    flags.operands = command_parse(command, argv, (const GOptionEntry *const[]){table, NULL}, 1, 1, &error);
    return flags.operands && answer(command, &flags, &error) ? STATUS_OK : command_failed(command, error);
}

const struct command command_profile = {
    .name = "profile",
    .operands = "TRACE",
    .summary = "Show a trace's peak and who held it, what was never freed, and the busiest sites",
    .examples = "  heapward profile app.trace\n"
                "  heapward profile app.trace --by unfreed --process worker\n"
                "  heapward profile app.trace --format pprof >app.pb.gz\n",
    .run = run,
};
