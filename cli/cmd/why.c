/* heapward why: what keeps a block alive. */
#include "cli/cmd/question.h"
#include "cli/output/heap/advice.h"
#include "cli/output/heap/why_report.h"
#include "cli/output/json.h"

#include <inttypes.h>

enum { TEXT_REFERRERS = 10, JSON_REFERRERS = 1000 };

static int no_block_at(const struct heap_flags *flags, const struct heap_model *heap, uint64_t address,
                       GError **error)
{
    g_autofree char *operand = g_strdup_printf("0x%" PRIx64, address);
    g_autofree char *next = advice_command(&flags->source, "explain", operand);
    fail(error, "%s is in no block%s; to see what is there: %s", operand,
         heap->complete ? "" : " that this incomplete heap shows", next);
    return STATUS_ERROR;
}

static int run(struct invocation *invocation, GError **error)
{
    const char *limit_text = NULL, *const *patterns = NULL;
    const GOptionEntry own_flags[] = {LIMIT_FLAG(&limit_text), WRAPPER_FLAG(&patterns), {0}};
    struct heap_flags flags;
    uint64_t address = 0;
    if (!heap_flags_parse(&flags, invocation, own_flags, 1, error) ||
        !parse_address(flags.operands[0], &address, error))
        return STATUS_ERROR;

    size_t limit = flags.json ? JSON_REFERRERS : TEXT_REFERRERS;
    g_autoptr(Wrappers) wrappers = wrappers_new(patterns);
    g_auto(Question) question = {0};
    if (!parse_limit(limit_text, &limit, error) ||
        !question_open(&question, &flags.source, 0, wrappers, error))
        return STATUS_ERROR;
    uint32_t block = pointer_target(&question.heap->blocks, address);
    if (block == NO_BLOCK)
        return no_block_at(&flags, question.heap, address, error);

    g_autoptr(References) references = references_find(question.survey, block, limit);
    if (flags.json)
        json_print(stdout, json_why(question.survey, references));
    else
        print_why(stdout, &flags.source, question.survey, references, limit == 0);
    return STATUS_OK;
}

const struct command command_why = {
    .name = "why",
    .operands = "HEAP ADDRESS",
    .summary = "Show what keeps a block alive, and what points to it",
    .examples = "  heapward why core 0x7f31c0a40020\n"
                "  heapward why --pid 4242 0x7f31c0a40020\n",
    .run = run,
};
