#include "cli/cmd/heap_flags.h"

#include "cli/output/advice.h"
#include "cli/output/dump.h"

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    gboolean everything = FALSE;
    const GOptionEntry own_flags[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &everything,
         "Show every frame, arena, size class, heap and thread", NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_auto(HeapFlags) flags = {0};
    g_autoptr(Target) target = NULL;
    g_autoptr(Heap) heap = NULL;
    if (!heap_flags_parse(&flags, command, argv, own_flags, 0, &error) ||
        !(target = target_open(&flags.source, &error)) || !(heap = heap_read(target, HEAP_FINDINGS, &error)))
        return command_failed(command, error);

    if (flags.json) {
        print_dump_json(stdout, heap);
    } else {
        print_dump(stdout, heap, everything);
        if (heap->findings->len > 0)
            print_advice(stdout, &flags.source, "For the whole report", "verify", "%s", "");
        else if (heap->accounts.live_blocks > 0)
            print_advice(stdout, &flags.source, "To see what the live blocks are", "top", "--by %s",
                         heap->allocator == ALLOCATOR_GLIBC ? "type" : "site");
    }
    return STATUS_OK;
}

const struct command command_dump = {
    .name = "dump",
    .operands = "HEAP",
    .summary = "Show why a process died, and where its heap's memory went",
    .examples = "  heapward dump core\n"
                "  heapward dump --pid 4242 --all\n",
    .run = run,
};
