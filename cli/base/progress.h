/* A one-line meter on standard error.  It shows only on a terminal, for the main thread, and once the work
 * has taken a noticeable time, so any loop may have one.  It leaves nothing behind. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    const char *label;
    uint64_t total;   /* 0 if unknown: the meter then counts bytes */
    int64_t next_due; /* monotonic microseconds */
    bool enabled, shown;
} Progress;

/* As in: g_auto(Progress) progress = progress_start("Walking the heap", bytes); */
struct progress progress_start(const char *label, uint64_t total);

/* Reads the clock, so call it for each span or megabyte, not for each block. */
void progress_update(struct progress *progress, uint64_t done);

void progress_finish(struct progress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_finish)
