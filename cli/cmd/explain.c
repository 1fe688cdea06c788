/* heapward explain: what is at an address. */
#include "cli/output/heap/explain.h"
#include "cli/cmd/heap_flags.h"

enum { DEFAULT_LENGTH = 128, MAX_LENGTH = 1 << 20 };

static int run(struct invocation *invocation, GError **error)
{
    const char *length_text = NULL;
    const GOptionEntry own_flags[] = {
        {"length", 'n', 0, G_OPTION_ARG_STRING, &length_text, "Show up to this much of the contents (128)",
         "BYTES"},
        {0},
    };
    struct heap_flags flags;
    uint64_t address = 0, length = DEFAULT_LENGTH;
    if (!heap_flags_parse(&flags, invocation, own_flags, 1, error) ||
        !parse_address(flags.operands[0], &address, error) ||
        !parse_count("length", length_text, 0, MAX_LENGTH, &length, error))
        return STATUS_ERROR;
    g_autoptr(Target) target = target_open(&flags.source, error);
    if (!target)
        return STATUS_ERROR;

    /* Stacks, globals and mappings can be explained under any allocator. */
    g_autoptr(GError) cause = NULL;
    g_autoptr(Heap) heap = heap_read(target, HEAP_BLOCKS | HEAP_FINDINGS, &cause);
    g_autofree char *heap_problem = heap ? NULL : g_strdup_printf("Blocks are unknown: %s.", cause->message);
    g_autoptr(Explanation) explanation = explain_address(target, heap, address, length);
    (flags.json ? print_explanation_json : print_explanation)(stdout, explanation, heap_problem);
    return STATUS_OK;
}

const struct command command_explain = {
    .name = "explain",
    .operands = "HEAP ADDRESS",
    .summary = "Say what is at an address, and where it came from",
    .examples = "  heapward explain core 0x7f31c0a4002d\n"
                "  heapward explain --pid 4242 --length 512 0x55d0c1a04040\n",
    .run = run,
};
