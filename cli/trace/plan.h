/* Turns the events of one process into a plan for the replayer (see plan_format.h). */
#pragma once

#include "cli/trace/trace.h"

typedef struct plan {
    int descriptor; /* of a scratch file */
    uint64_t calls, threads, peak_bytes;
} Plan;

/* Plans the busiest of the selected images. */
bool plan_make(struct plan *plan, struct trace *trace, GError **error);
void plan_clear(struct plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)
