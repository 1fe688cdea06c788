/* heapward verify: the damage in a heap. */
#include "cli/cmd/heap_flags.h"
#include "cli/output/heap/advice.h"
#include "cli/output/heap/crash_report.h"
#include "cli/output/heap/verdict.h"

#include <inttypes.h>

static void advise(const struct target_source *source, const struct heap_model *heap)
{
    if (heap->findings->len == 0)
        return;
    const struct block_record *block = &g_array_index(heap->findings, struct heap_finding, 0).record.block;
    if (block->state == BLOCK_LIVE)
        print_advice(stdout, source, "To see what the first block holds", "explain", "0x%" PRIx64,
                     block->address);
    else if (block->state == BLOCK_FREE)
        print_advice(stdout, source, "To see what still points to the first block", "why", "0x%" PRIx64,
                     block->address);
}

static int run(struct invocation *invocation, GError **error)
{
    gboolean everything = FALSE;
    const GOptionEntry own_flags[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &everything, "Report every finding, not the first ten", NULL},
        {0},
    };
    struct heap_flags flags;
    if (!heap_flags_parse(&flags, invocation, own_flags, 0, error))
        return STATUS_ERROR;
    g_autoptr(Target) target = target_open(&flags.source, error);
    g_autoptr(Heap) heap = target ? heap_read(target, HEAP_FINDINGS | HEAP_OR_UNKNOWN, error) : NULL;
    if (!heap)
        return STATUS_ERROR;
    if (heap->allocator->is_unknown) {
        if (!flags.json && target->signal.number != 0)
            print_fate(stdout, heap, FATE_SOURCE | (everything ? FATE_EVERYTHING : 0));
        fflush(stdout);
        fail(error, "%s", (const char *)heap->gaps->pdata[0]);
        return STATUS_ERROR;
    }

    if (flags.json) {
        print_verdict_json(stdout, heap);
    } else {
        print_verdict(stdout, heap, everything);
        advise(&flags.source, heap);
    }
    if (heap->findings->len > 0)
        return STATUS_FINDINGS;
    return heap->complete ? STATUS_OK : STATUS_ERROR;
}

const struct command command_verify = {
    .name = "verify",
    .operands = "HEAP",
    .summary = "Find the damaged blocks of a heap, and what damaged them",
    .examples = "  heapward verify core\n"
                "  heapward verify --pid 4242 --format json\n",
    .run = run,
};
