#include "cli/output/trace/mtrace_text.h"

#include "cli/base/printable.h"
#include "cli/trace/events.h"
#include "libmcheck/rt/unwind/stack_layout.h"

#include <inttypes.h>

/* "@ FILE:[0xOFFSET] ".  The script splits a line at white space, so a path with any is left out. */
static char *describe_caller(struct events *events, uint32_t site)
{
    static struct frame frames[STACK_MAX_DEPTH];
    if (events_site_frames(events, site, frames) == 0)
        return g_strdup("");
    g_autofree char *path = frames->module ? printable(frames->module) : NULL;
    bool has_path = path && !strchr(path, ' ');
    return g_strdup_printf("@ %s%s[0x%" PRIx64 "] ", has_path ? path : "", has_path ? ":" : "",
                           frames->offset);
}

struct writer {
    FILE *out;
    struct events *source;
    GPtrArray *callers; /* by site, once described */
    bool is_resizing;   /* the last event was the first half of a realloc */
};

static const char *caller_of(const struct writer *writer, uint32_t site)
{
    GPtrArray *callers = writer->callers;
    if (site >= callers->len)
        g_ptr_array_set_size(callers, (int)site + 1);
    if (!callers->pdata[site])
        callers->pdata[site] = describe_caller(writer->source, site);
    return callers->pdata[site];
}

static void write_event(struct writer *writer, const struct event *event)
{
    bool is_release = event->kind == CALL_RELEASE || event->kind == CALL_STRAY_RELEASE;
    if (is_release)
        fprintf(writer->out, "%c 0x%" PRIx64 "\n", event->how == TRACE_RESIZE ? '<' : '-', event->address);
    else if (event->kind == CALL_ALLOCATION)
        fprintf(writer->out, "%s%c 0x%" PRIx64 " 0x%" PRIx64 "\n", caller_of(writer, event->site),
                writer->is_resizing && event->how == TRACE_REALLOC ? '>' : '+', event->address, event->size);
    else if (event->kind == CALL_FAILURE)
        fprintf(writer->out, "%s+ (nil) 0x%" PRIx64 "\n", caller_of(writer, event->site), event->size);
    writer->is_resizing = is_release && event->how == TRACE_RESIZE;
}

void mtrace_text_write(FILE *out, struct trace *trace)
{
    g_autoptr(Events) source = events_open(trace);
    g_autoptr(GPtrArray) callers = g_ptr_array_new_with_free_func(g_free);
    struct writer writer = {out, source, callers, false};
    const struct event *events;
    fputs("= Start\n", out);
    for (size_t count; !ferror(out) && (count = events_read(source, &events)) > 0;)
        for (size_t i = 0; i < count; i++)
            write_event(&writer, &events[i]);
    fputs("= End\n", out);
}
