/* heapward trace: records the allocations of a command. */
#include "cli/trace/trace.h"
#include "cli/base/child.h"
#include "cli/base/output.h"
#include "cli/base/overwrite.h"
#include "cli/base/preload.h"
#include "cli/cmd/flags.h"
#include "cli/trace/collector.h"
#include "libmcheck/rt/unwind/stack.h"

#include <unistd.h>

/* The collector looks often while there is work, and seldom while there is none. */
enum { SHORTEST_PAUSE = 4 * 1000, LONGEST_PAUSE = 128 * 1000 };

/* A flag that stands for one of libmtrace's options. */
struct number_flag {
    const char *flag, *option;
    uint64_t most;
    const char *text;
};

static bool pass_on(const struct number_flag *flag, char ***environment, GError **error)
{
    if (!flag->text)
        return true;
    if (!parse_count(flag->flag, flag->text, 0, flag->most, &(uint64_t){0}, error))
        return false;
    preload_set_option(environment, "MTRACE_OPTIONS", flag->option, flag->text);
    return true;
}

static int collect_until_exit(struct collector *collector, pid_t child)
{
    gint64 pause = SHORTEST_PAUSE, deadline = g_get_monotonic_time() + pause;
    for (;;) {
        struct child_event event = child_next_event(-1, deadline);
        if (event.type == EVENT_PROCESS && event.pid == child)
            return child_exit_status(event.wait_status);
        /* Not the SIGPIPE that our own writes raise. */
        if (event.type == EVENT_SIGNAL && event.pid != getpid())
            child_relay(child, &event);
        if (g_get_monotonic_time() >= deadline) {
            pause = collector_poll(collector) ? SHORTEST_PAUSE : MIN(2 * pause, LONGEST_PAUSE);
            deadline = g_get_monotonic_time() + pause;
        }
    }
}

static void warn_of_cuts(const struct command *command, const struct collection *collection, const char *base)
{
    g_autofree char *no_room = g_strdup_printf(
        "for lack of memory, or of space in %s (set TMPDIR to a folder with more room)", base);
    const struct {
        unsigned count;
        const char *cause;
    } cuts[] = {
        {collection->past_max_size, "by --max-size"},
        {collection->past_file_size, "by the limit on file size (ulimit -f)"},
        {collection->without_room, no_room},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++)
        if (cuts[i].count)
            command_warn(command, "the record of %u of %u processes is cut, %s", cuts[i].count,
                         collection->images, cuts[i].cause);
    if (collection->still_running)
        command_warn(command, "%u of %u processes outlived the command; their record ends here",
                     collection->still_running, collection->images);
}

/* An argument may name an earlier trace by chance, as in `-o test -- make test`. */
static bool spares_inputs(const char *output, char *const *words, GError **error)
{
    g_autofree char *program = g_find_program_in_path(words[0]);
    if (!check_no_overwrite(output, program, error) || !check_no_overwrite(output, "-", error))
        return false;
    for (words++; *words; words++)
        if (would_overwrite(output, *words) && !output_is_stream(output) && !trace_is_trace(output))
            return check_no_overwrite(output, *words, error);
    return true;
}

static int record(const struct command *command, const char *output, char **words, char ***environment,
                  GError **error)
{
    g_autofree char *library = preload_find("libmtrace.so", error);
    if (!library || !preload_prepend(environment, library, error) || !children_prepare(error))
        return STATUS_OWN_FAILURE;
    g_autoptr(Collector) collector = collector_new(output, error);
    if (!collector)
        return STATUS_OWN_FAILURE;
    const char *short_stacks = stacks_start();
    if (short_stacks)
        command_warn(command, "%s", short_stacks);
    preload_set_option(environment, "MTRACE_OPTIONS", "output", collector_prefix(collector));
    preload_set_option(environment, "MTRACE_OPTIONS", "collected", "1");
    pid_t child = child_start(&(struct child_setup){.argv = words, .environment = *environment}, error);
    if (child < 0)
        return STATUS_OWN_FAILURE;
    int status = collect_until_exit(collector, child);

    struct collection collection;
    g_autoptr(GError) cause = NULL;
    bool is_whole = collector_finish(collector, &collection, &cause);
    if (collection.images == 0) {
        fail(error,
             "no process was traced; a static, set-uid, musl or 32-bit program cannot preload libmtrace");
        return STATUS_OWN_FAILURE;
    }
    warn_of_cuts(command, &collection, collector_base(collector));
    if (!is_whole)
        command_warn(command, "%s", cause->message);
    return collection.is_saved ? status : STATUS_OWN_FAILURE;
}

static int run(struct invocation *invocation, GError **error)
{
    const char *output = NULL;
    struct number_flag numbers[] = {
        {"depth", "malloc_context_size", STACK_MAX_DEPTH, NULL},
        {"sample-bytes", "sample_bytes", UINT32_MAX, NULL},
        {"max-size", "max_size_mb", UINT32_MAX, NULL},
    };
    const GOptionEntry flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the trace here", "FILE"},
        {"depth", 0, 0, G_OPTION_ARG_STRING, &numbers[0].text, "Keep this many frames of each stack (16)",
         "N"},
        {"sample-bytes", 0, 0, G_OPTION_ARG_STRING, &numbers[1].text,
         "Record one allocation for about every N bytes", "N"},
        {"max-size", 0, 0, G_OPTION_ARG_STRING, &numbers[2].text,
         "Stop recording a process at this many MiB, before compression", "MIB"},
        {0},
    };
    if (!command_parse(invocation, (const GOptionEntry *[]){flags, NULL}, 1, G_MAXUINT, error))
        return STATUS_OWN_FAILURE;
    g_auto(GStrv) environment = g_get_environ();
    bool valid = output ? spares_inputs(output, invocation->operands, error)
                        : fail(error, "name a file for the trace with -o FILE");
    for (size_t i = 0; valid && i < G_N_ELEMENTS(numbers); i++)
        valid = pass_on(&numbers[i], &environment, error);
    return valid ? record(invocation->command, output, invocation->operands, &environment, error)
                 : STATUS_OWN_FAILURE;
}

const struct command command_trace = {
    .name = "trace",
    .operands = "-o FILE -- COMMAND...",
    .summary = "Record every allocation of a command and of the processes under it",
    .examples = "  heapward trace -o app.trace -- ./app input.txt\n"
                "  heapward trace -o server.trace --sample-bytes 524288 -- ./server\n",
    .wraps_program = true,
    .run = run,
};
