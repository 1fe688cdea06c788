#include "cli/trace/window.h"

enum period { BEFORE, WITHIN, AFTER };

struct window_filter {
    struct trace_window *window;
    GPtrArray *births; /* for each image, a GByteArray: the period in which each live block was allocated */
    uint32_t lane, thread; /* of the last call that stayed */
};

struct window_filter *window_filter_new(struct trace *trace)
{
    struct window_filter *filter = g_new0(struct window_filter, 1);
    filter->window = &trace->window;
    filter->births = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (unsigned i = 0; i < trace->images->len; i++)
        g_ptr_array_add(filter->births, g_byte_array_new());
    return filter;
}

void window_filter_free(struct window_filter *filter)
{
    if (filter)
        g_ptr_array_unref(filter->births);
    g_free(filter);
}

static bool keeps(struct window_filter *filter, struct event *event)
{
    struct trace_window *window = filter->window;
    uint64_t time = excess_over(event->time, window->origin);
    enum period now = time < window->from ? BEFORE : time > window->to ? AFTER : WITHIN;
    event->time = window->origin + CLAMP(time, window->from, window->to) - window->from;
    if (event->kind == CALL_FAILURE || event->kind == CALL_STRAY_RELEASE)
        return now == WITHIN;

    GByteArray *births = filter->births->pdata[event->image];
    if (event->kind == CALL_ALLOCATION) {
        if (event->block >= births->len)
            g_byte_array_set_size(births, event->block + 1);
        births->data[event->block] = (uint8_t)now;
        return now == WITHIN;
    }
    enum period birth = births->data[event->block];
    if (birth == BEFORE && now == WITHIN && event->kind == CALL_RELEASE) {
        window->older_blocks_freed += event->weight;
        window->older_bytes_freed += event->weight * event->size;
    }
    if (now == AFTER)
        event->kind = CALL_UNFREED;
    return birth == WITHIN;
}

size_t window_filter_apply(struct window_filter *filter, struct event *events, size_t count)
{
    size_t kept = 0;
    for (struct event *event = events; event < events + count; event++) {
        if (!keeps(filter, event))
            continue;
        /* That is no call, and must not bring in a thread that made none in the window. */
        if (event->kind == CALL_UNFREED) {
            event->lane = filter->lane;
            event->thread = filter->thread;
        }
        filter->lane = event->lane;
        filter->thread = event->thread;
        events[kept++] = *event;
    }
    return kept;
}
