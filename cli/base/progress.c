#include "cli/base/progress.h"

#include "cli/base/units.h"

#include <stdio.h>
#include <unistd.h>

enum { FIRST_DELAY = 400 * G_TIME_SPAN_MILLISECOND, REDRAW_DELAY = 100 * G_TIME_SPAN_MILLISECOND };

#define ERASE_LINE "\r\033[K"

struct progress progress_start(const char *label, uint64_t total)
{
    return (struct progress){
        .label = label,
        .total = total,
        .next_due = g_get_monotonic_time() + FIRST_DELAY,
        .enabled = gettid() == getpid() && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
}

void progress_update(struct progress *progress, uint64_t done)
{
    if (!progress->enabled)
        return;
    int64_t now = g_get_monotonic_time();
    if (now < progress->next_due)
        return;
    progress->next_due = now + REDRAW_DELAY;
    progress->shown = true;
    if (progress->total) {
        double share = (double)MIN(done, progress->total) / (double)progress->total;
        fprintf(stderr, ERASE_LINE "%s: %.0f%%", progress->label, 100 * share);
    } else {
        fprintf(stderr, ERASE_LINE "%s: %s", progress->label, human_size(done).text);
    }
}

void progress_finish(struct progress *progress)
{
    if (progress->shown)
        fputs(ERASE_LINE, stderr);
    progress->enabled = progress->shown = false;
}
