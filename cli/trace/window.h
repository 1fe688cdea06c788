/* Narrows a trace's events to a stretch of time, as if the trace had begun and ended there.  The blocks that
 * were allocated within it and outlast it become its unfreed ones. */
#pragma once

#include "cli/trace/event.h"
#include "cli/trace/trace.h"

struct window_filter;

/* For `trace->window`, in which it also counts the frees of older blocks. */
struct window_filter *window_filter_new(struct trace *trace);
void window_filter_free(struct window_filter *filter);

/* Must be given every event, in order.  Moves those that stay to the front, and returns how many they are. */
size_t window_filter_apply(struct window_filter *filter, struct event *events, size_t count);
