#include "cli/cmd/trace_flags.h"

#include "cli/target/symbols/moved_files.h"

#include <math.h>
#include <string.h>

#define MOST_SECONDS 1e9

/* Seconds, or a number with s, m, h or d. */
static bool parse_moment(const char *flag, const char *text, double *seconds, GError **error)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 60 * 60}, {"d", 24 * 60 * 60}};
    if (!text)
        return true;
    char *suffix;
    double number = g_ascii_strtod(text, &suffix);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        *seconds = number * units[i].seconds;
        if (suffix > text && g_str_equal(suffix, units[i].suffix) && fabs(*seconds) <= MOST_SECONDS &&
            !strpbrk(text, "xX"))
            return true;
    }
    return fail(error, "--%s takes a time such as 90, 1.5s, 10m or -1h, not '%s'", flag, text);
}

static struct trace *open_selected(const char *path, const struct trace_flags *flags, GError **error)
{
    double from = 0, to = INFINITY;
    if (!parse_moment("from", flags->from, &from, error) || !parse_moment("to", flags->to, &to, error))
        return NULL;
    g_autoptr(Trace) trace = trace_open(path, error);
    bool selected = trace && trace_select(trace, flags->process, error) &&
                    (!(flags->from || flags->to) || trace_select_time(trace, from, to, error));
    return selected ? g_steal_pointer(&trace) : NULL;
}

struct profile *profile_path(const char *path, const struct trace_flags *flags, GError **error)
{
    if (!moved_files_check(flags->executable, flags->sysroot, error))
        return NULL;
    struct trace *trace = open_selected(path, flags, error);
    if (!trace)
        return NULL;
    return profile_new(trace, symbols_new(flags->sysroot, flags->executable), wrappers_new(flags->wrappers));
}

struct trace *open_one_process(const struct command *command, const char *path,
                               const struct trace_flags *flags, GError **error)
{
    struct trace *trace = open_selected(path, flags, error);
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
