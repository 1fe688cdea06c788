/* heapward top: what holds the memory. */
#include "cli/cmd/question.h"
#include "cli/output/heap/top_report.h"
#include "cli/output/json.h"
#include "cli/output/trace/folded.h"
#include "cli/output/trace/pprof.h"

enum { TEXT_ROWS = 20, JSON_RETAINED_ROWS = 1000 };

static bool answer(struct survey *survey, const struct target_source *source, struct group_request *request,
                   enum format format, GError **error)
{
    g_autoptr(CallTree) tree = request->tree = format >= FORMAT_FOLDED ? heap_call_tree_new() : NULL;
    g_autoptr(Rows) rows = group_blocks(survey, request, error);
    if (!rows)
        return false;
    if (format == FORMAT_PPROF)
        return pprof_write(stdout, tree, MEASURE_BYTES, error);
    rows_sort(rows, request->limit);
    if (format == FORMAT_FOLDED)
        folded_write(stdout, tree, MEASURE_BYTES);
    else if (format == FORMAT_JSON)
        json_print(stdout, json_top(survey->heap, request->by, rows));
    else
        print_top(stdout, source, survey->heap, request->by, rows);
    return true;
}

static int run(struct invocation *invocation, GError **error)
{
    const char *by = NULL, *limit = NULL, *format_text = NULL, *const *patterns = NULL;
    const GOptionEntry own_flags[] = {
        {"by", 0, 0, G_OPTION_ARG_STRING, &by, "site, size, type, context, root or retained", "KEY"},
        LIMIT_FLAG(&limit),
        WRAPPER_FLAG(&patterns),
        FORMAT_FLAG(&format_text, ", json, folded or pprof"),
        {0},
    };
    struct heap_flags flags;
    struct group_request request = {0};
    enum format format = FORMAT_TEXT;
    if (!heap_flags_parse_source(&flags, invocation, own_flags, error) ||
        !parse_grouping(by, &request.by, error) || !parse_format(format_text, FORMAT_PPROF, &format, error))
        return STATUS_ERROR;
    request.limit = format != FORMAT_JSON ? TEXT_ROWS : request.by == BY_RETAINED ? JSON_RETAINED_ROWS : 0;
    g_autoptr(Wrappers) wrappers = wrappers_new(patterns);
    g_auto(Question) question = {0};
    if (!parse_limit(limit, &request.limit, error) ||
        !question_open(&question, &flags.source, 0, wrappers, error))
        return STATUS_ERROR;

    if (!by)
        request.by = survey_knows_sites(question.survey) ? BY_SITE : BY_TYPE;
    bool answered = check_grouping(question.survey, request.by, error) &&
                    answer(question.survey, &flags.source, &request, format, error);
    return answered ? STATUS_OK : STATUS_ERROR;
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
