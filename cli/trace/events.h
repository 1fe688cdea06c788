/* The calls of a trace's selected processes, in the order of time, with each release paired with its block.
 * Memory follows the live blocks, the stacks and the threads that run at once, not the trace's length. */
#pragma once

#include "cli/model/frame.h"
#include "cli/trace/event.h"
#include "cli/trace/record.h"
#include "cli/trace/trace.h"

typedef struct events Events;

struct events *events_open(struct trace *trace);
void events_close(struct events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, events_close)

/* Points `*first` at the next events, which last until the next call.  Returns how many; 0 at the end. */
size_t events_read(struct events *events, const struct event **first);

/* Writes a site's frames, as definitions_stack does. */
size_t events_site_frames(struct events *events, uint32_t site, struct frame *frames);

/* Reads all definitions now, so that trace_problems knows of any damage to them. */
void events_check_definitions(struct events *events);
