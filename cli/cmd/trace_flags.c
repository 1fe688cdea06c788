#include "cli/cmd/trace_flags.h"

#include "cli/target/symbols/moved_files.h"

static struct trace *open_selected(const char *path, const char *process, GError **error)
{
    g_autoptr(Trace) trace = trace_open(path, error);
    return trace && trace_select(trace, process, error) ? g_steal_pointer(&trace) : NULL;
}

struct profile *profile_path(const char *path, const struct trace_flags *flags, GError **error)
{
    if (!moved_files_check(flags->executable, flags->sysroot, error))
        return NULL;
    struct trace *trace = open_selected(path, flags->process, error);
    if (!trace)
        return NULL;
    return profile_new(trace, symbols_new(flags->sysroot, flags->executable), wrappers_new(flags->wrappers));
}

struct trace *open_one_process(const struct command *command, const char *path, const char *process,
                               GError **error)
{
    struct trace *trace = open_selected(path, process, error);
    if (!trace)
        return NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < trace->images->len; i++)
        count += ((const struct process_image *)trace->images->pdata[i])->is_selected;
    const struct process_image *image = trace_select_busiest(trace);
    g_autofree char *id = process_image_id(image);
    if (count > 1)
        command_warn(command, "taking %s (%s), the busiest of %u processes; --process picks another", id,
                     image->name, count);
    return trace;
}

void warn_of_problems(const struct command *command, const struct trace *trace)
{
    g_autoptr(GPtrArray) problems = trace_problems(trace);
    for (unsigned i = 0; i < problems->len; i++)
        command_warn(command, "%s", (const char *)problems->pdata[i]);
}
