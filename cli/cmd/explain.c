/* heapward explain: what is at an address. */
#include "cli/output/explain.h"
#include "cli/cmd/heap_flags.h"

enum { DEFAULT_LENGTH = 128, MAX_LENGTH = 1 << 20 };

static int run(const struct command *command, G_GNUC_UNUSED int argc, char **argv)
{
    int length = DEFAULT_LENGTH;
    const GOptionEntry own_flags[] = {
        {"length", 'n', 0, G_OPTION_ARG_INT, &length, "Show up to this much of the contents (128)", "BYTES"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_auto(HeapFlags) flags = {0};
    uint64_t address;
    if (!heap_flags_parse(&flags, command, argv, own_flags, 1, &error) ||
        !parse_address(flags.operands[0], &address, &error))
        return command_failed(command, error);
    if (length < 0 || length > MAX_LENGTH) {
        fail(&error, "--length must be from 0 to %d", MAX_LENGTH);
        return command_failed(command, error);
    }
    g_autoptr(Target) target = target_open(&flags.source, &error);
    if (!target)
        return command_failed(command, error);

    /* Stacks, globals and mappings can be explained under any allocator. */
    g_autoptr(Heap) heap = heap_read(target, HEAP_BLOCKS | HEAP_FINDINGS, &error);
    g_autofree char *heap_problem = heap ? NULL : g_strdup_printf("Blocks are unknown: %s.", error->message);
    g_autoptr(Explanation) explanation = explain_address(target, heap, address, (uint64_t)length);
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
