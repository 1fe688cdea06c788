/* heapward leaks: what nothing points to. */
#include "cli/cmd/question.h"
#include "cli/output/heap/leaks_report.h"
#include "cli/output/json.h"

enum { TEXT_GROUPS = 20 };

static int run(struct invocation *invocation, GError **error)
{
    const char *limit_text = NULL, *const *patterns = NULL;
    const GOptionEntry own_flags[] = {LIMIT_FLAG(&limit_text), WRAPPER_FLAG(&patterns), {0}};
    struct heap_flags flags;
    if (!heap_flags_parse(&flags, invocation, own_flags, 0, error))
        return STATUS_ERROR;
    size_t limit = flags.json ? 0 : TEXT_GROUPS;
    g_autoptr(Wrappers) wrappers = wrappers_new(patterns);
    g_auto(Question) question = {0};
    if (!parse_limit(limit_text, &limit, error) ||
        !question_open(&question, &flags.source, 0, wrappers, error))
        return STATUS_ERROR;

    g_autoptr(Leaks) leaks = leaks_find(question.survey);
    if (flags.json)
        json_print(stdout, json_leaks(leaks, limit));
    else
        print_leaks(stdout, &flags.source, leaks, limit);
    if (!leaks->sure)
        return STATUS_ERROR;
    return leaks->groups->len > 0 ? STATUS_FINDINGS : STATUS_OK;
}

const struct command command_leaks = {
    .name = "leaks",
    .operands = "HEAP",
    .summary = "List the blocks that nothing points to",
    .examples = "  heapward leaks core\n"
                "  heapward leaks --pid 4242 --format json\n",
    .run = run,
};
