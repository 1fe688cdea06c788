#include "cli/output/mtrace_text.h"

#include "cli/base/printable.h"
#include "cli/trace/events.h"
#include "libmcheck/rt/stack_layout.h"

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

static const char *caller_of(struct events *events, GPtrArray *callers, uint32_t site)
{
    if (site >= callers->len)
        g_ptr_array_set_size(callers, (int)site + 1);
    if (!callers->pdata[site])
        callers->pdata[site] = describe_caller(events, site);
    return callers->pdata[site];
}

void mtrace_text_write(FILE *out, struct trace *trace)
{
    g_autoptr(Events) events = events_open(trace);
    g_autoptr(GPtrArray) callers = g_ptr_array_new_with_free_func(g_free);
    bool is_resizing = false;
    fputs("= Start\n", out);
    for (struct event event; !ferror(out) && events_next(events, &event);) {
        bool is_release = event.kind == CALL_RELEASE || event.kind == CALL_STRAY_RELEASE;
        if (is_release)
            fprintf(out, "%c 0x%" PRIx64 "\n", event.how == TRACE_RESIZE ? '<' : '-', event.address);
        else if (event.kind == CALL_ALLOCATION)
            fprintf(out, "%s%c 0x%" PRIx64 " 0x%" PRIx64 "\n", caller_of(events, callers, event.site),
                    is_resizing && event.how == TRACE_REALLOC ? '>' : '+', event.address, event.size);
        else if (event.kind == CALL_FAILURE)
            fprintf(out, "%s+ (nil) 0x%" PRIx64 "\n", caller_of(events, callers, event.site), event.size);
        is_resizing = is_release && event.how == TRACE_RESIZE;
    }
    fputs("= End\n", out);
}
