#include "cli/cmd/inspect.h"

#include "cli/output/advice.h"
#include "cli/output/dump.h"

static int answer(const struct heap_flags *flags, const struct heap_model *heap, bool everything)
{
    if (flags->json) {
        print_dump_json(stdout, heap);
    } else {
        print_dump(stdout, heap, everything);
        if (heap->findings->len > 0)
            print_advice(stdout, &flags->source, "For the whole report", "verify", "%s", "");
        else if (heap->accounts.live_blocks > 0)
            print_advice(stdout, &flags->source, "To see what the live blocks are", "top", "--by %s",
                         heap->allocator == ALLOCATOR_GLIBC ? "type" : "site");
    }
    return STATUS_OK;
}

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    return inspect_heap(command, argv, "Show every frame, arena, size class, heap and thread", answer);
}

const struct command command_dump = {
    .name = "dump",
    .operands = "HEAP",
    .summary = "Show why a process died, and where its heap's memory went",
    .examples = "  heapward dump core\n"
                "  heapward dump --pid 4242 --all\n",
    .run = run,
};
