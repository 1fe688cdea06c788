#include "libmtrace/options.h"

#include <string.h>
#include <unistd.h>

#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/option.h"
#include "libmcheck/rt/unwind/stack_layout.h"

enum { DEFAULT_DEPTH = 16, SUFFIX_ROOM = 32, BAD_OPTION_STATUS = 1 };

struct trace_options trace_options;

#define FIELD(name) offsetof(struct trace_options, name)

static const struct option_spec specs[] = {
    {"output", OPTION_TEXT, FIELD(output), 0, PATH_MAX - SUFFIX_ROOM, NULL,
     "Each process image creates OUTPUT.PID.N."},
    {"malloc_context_size", OPTION_NUMBER, FIELD(depth), 0, STACK_MAX_DEPTH, NULL,
     "Frames kept of each allocation's stack."},
    {"sample_bytes", OPTION_NUMBER, FIELD(sample_bytes), 0, 1024 * GIB, NULL,
     "Record one allocation for about this many bytes; 0 records all."},
    {"max_size_mb", OPTION_NUMBER, FIELD(max_size_mb), 0, UINT32_MAX, NULL,
     "Stop recording when a file would pass this size; 0 is no limit."},
    {"collected", OPTION_FLAG, FIELD(collected), 0, 1, NULL,
     "Set by heapward trace, which empties the files as they fill."},
    {"help", OPTION_FLAG, FIELD(help), 0, 1, NULL, "Print this list."},
};
static const struct option_table table = {specs, COUNT_OF(specs)};

/* So that a later chdir does not move the trace. */
static void make_output_absolute(void)
{
    static char folder[PATH_MAX];
    char *output = trace_options.output;
    size_t length = strlen(output);
    if (length == 0 || output[0] == '/')
        return;
    size_t folder_length = os_working_folder(folder, PATH_MAX - SUFFIX_ROOM - length - 1);
    if (folder_length == 0)
        return;
    memmove(output + folder_length + 1, output, length + 1);
    memcpy(output, folder, folder_length);
    output[folder_length] = '/';
}

void trace_options_load(void)
{
    static const char default_output[] = "mtrace";
    char buffer[256];
    struct text error = TEXT_IN(buffer);
    const char *input = os_environment("MTRACE_OPTIONS");
    trace_options.depth = DEFAULT_DEPTH;
    if (!os_is_secure() && !os_environment("MALLOC_TRACE"))
        memcpy(trace_options.output, default_output, sizeof default_output);
    if (input && !options_parse(&table, input, &trace_options, &error)) {
        text_to_stderr("libmtrace: MTRACE_OPTIONS: %s\n", text_string(&error));
        os_exit(BAD_OPTION_STATUS);
    }
    if (trace_options.help) {
        struct text help = TEXT_TO_DESCRIPTOR(buffer, STDERR_FILENO);
        text_add(&help, "MTRACE_OPTIONS:\n");
        options_print(&table, &trace_options, &help);
        text_flush(&help);
    }
    make_output_absolute();
}
