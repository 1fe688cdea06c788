/* heapward dump: why a process died, and where its memory went. */
#include "cli/cmd/heap_flags.h"

#include "cli/output/heap/advice.h"
#include "cli/output/heap/dump.h"

static void advise(const struct target_source *source, const struct heap_model *heap)
{
    if (heap->findings->len > 0)
        print_advice(stdout, source, "For the whole report", "verify", "%s", "");
    else if (heap->accounts.live_blocks > 0)
        print_advice(stdout, source, "To see what the live blocks are", "top", "--by %s",
                     heap->allocator->records_stacks ? "site" : "type");
}

static int run(struct invocation *invocation, GError **error)
{
    gboolean everything = FALSE;
    const GOptionEntry own_flags[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &everything,
         "Show every frame, mapping, arena, size class, heap and thread", NULL},
        {0},
    };
    struct heap_flags flags;
    if (!heap_flags_parse(&flags, invocation, own_flags, 0, error))
        return STATUS_ERROR;
    g_autoptr(Target) target = target_open(&flags.source, error);
    g_autoptr(Heap) heap = target ? heap_read(target, HEAP_FINDINGS | HEAP_OR_UNKNOWN, error) : NULL;
    if (!heap)
        return STATUS_ERROR;

    if (flags.json) {
        print_dump_json(stdout, heap);
    } else {
        print_dump(stdout, heap, everything);
        advise(&flags.source, heap);
    }
    return STATUS_OK;
}

const struct command command_dump = {
    .name = "dump",
    .operands = "HEAP",
    .summary = "Show why a process died, and where its memory went",
    .examples = "  heapward dump core\n"
                "  heapward dump --pid 4242 --all\n",
    .run = run,
};
