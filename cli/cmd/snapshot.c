/* heapward snapshot: a core of a running process. */
#include "cli/target/live/snapshot.h"
#include "cli/base/overwrite.h"
#include "cli/base/units.h"
#include "cli/cmd/flags.h"
#include "cli/output/terminal.h"

static int run(struct invocation *invocation, GError **error)
{
    const char *output = NULL;
    const GOptionEntry flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Where the core goes; - is standard output",
         "FILE"},
        {0},
    };
    pid_t pid = 0;
    if (!command_parse(invocation, (const GOptionEntry *[]){flags, NULL}, 1, 1, error) ||
        !parse_pid(invocation->operands[0], &pid, error))
        return STATUS_ERROR;
    if (!output) {
        fail(error, "expected -o FILE, to say where the core goes");
        return STATUS_ERROR;
    }
    struct snapshot snapshot;
    if (!check_not_mapped(output, pid, error) || !snapshot_save(pid, output, &snapshot, error))
        return STATUS_ERROR;

    print_line(stderr,
               "Wrote %s: %s, of which %s is data. Process %d (%zu thread%s) was stopped for %.0f ms.",
               g_str_equal(output, "-") ? "the core" : output, human_size(snapshot.size).text,
               human_size(MIN(snapshot.size_on_disk, snapshot.size)).text, pid, snapshot.threads,
               plural(snapshot.threads), (double)snapshot.pause / G_TIME_SPAN_MILLISECOND);
    return STATUS_OK;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .operands = "PID -o FILE",
    .summary = "Write a core of a running process, and let it go on",
    .examples = "  heapward snapshot 4242 -o before.core\n"
                "  heapward snapshot 4242 -o - | zstd >before.core.zst\n",
    .run = run,
};
