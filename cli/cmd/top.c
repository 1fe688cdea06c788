/* heapward top: what holds the memory. */
#include "cli/cmd/question.h"
#include "cli/output/folded.h"
#include "cli/output/json.h"
#include "cli/output/pprof.h"
#include "cli/output/top_report.h"

enum { TEXT_ROWS = 20, JSON_RETAINED_ROWS = 1000 };

static bool answer(struct survey *survey, const struct target_source *source, struct group_request *request,
                   const char *format, GError **error)
{
    bool folded = g_str_equal(format, "folded"), pprof = g_str_equal(format, "pprof");
    g_autoptr(CallTree) tree = request->tree = folded || pprof ? heap_call_tree_new() : NULL;
    g_autoptr(Rows) rows = group_blocks(survey, request, error);
    if (!rows)
        return false;
    if (pprof)
        return pprof_write(stdout, tree, MEASURE_BYTES, error);
    rows_sort(rows, request->limit);
    if (folded)
        folded_write(stdout, tree, MEASURE_BYTES);
    else if (g_str_equal(format, "json"))
        json_print(stdout, json_top(survey->heap, request->by, rows));
    else
        print_top(stdout, source, survey->heap, request->by, rows);
    return true;
}

static bool top(const struct command *command, char **argv, GError **error)
{
    g_autofree char *by = NULL, *limit = NULL, *format = NULL;
    g_auto(GStrv) patterns = NULL;
    const GOptionEntry own_flags[] = {
        BY_FLAG(&by, "site, size, type, context, root or retained"),
        LIMIT_FLAG(&limit),
        WRAPPER_FLAG(&patterns),
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "text (the default), json, folded or pprof", "FORMAT"},
        {0},
    };
    g_auto(HeapFlags) flags = {0};
    struct group_request request = {0};
    if (!heap_flags_parse_source(&flags, command, argv, own_flags, 0, error) ||
        !parse_grouping(by, &request.by, error))
        return false;
    format = format ? format : g_strdup("text");
    if (!g_strv_contains((const char *const[]){"text", "json", "folded", "pprof", NULL}, format))
        return fail(error, "unknown format '%s'; use text, json, folded or pprof", format);
    request.limit = !g_str_equal(format, "json") ? TEXT_ROWS
                    : request.by == BY_RETAINED  ? JSON_RETAINED_ROWS
                                                 : 0;

    g_autoptr(Wrappers) wrappers = wrappers_new((const char *const *)patterns);
    g_auto(Question) question = {0};
    if (!parse_limit(limit, &request.limit, error) ||
        !question_open(&question, &flags.source, 0, wrappers, error))
        return false;
    if (!by)
        request.by = survey_knows_sites(question.survey) ? BY_SITE : BY_TYPE;
    return check_grouping(question.survey, request.by, error) &&
           answer(question.survey, &flags.source, &request, format, error);
}

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    return top(command, argv, &error) ? STATUS_OK : command_failed(command, error);
}

const struct command command_top = {
    .name = "top",
    .operands = "HEAP",
    .summary = "Show what holds the memory, by site, size, type or retained size",
    .examples = "  heapward top core --by type\n"
                "  heapward top --pid 4242 --by retained\n"
                "  heapward top core --format pprof >heap.pb.gz\n",
    .run = run,
};
