/* The reports that `heapward run` was asked for, and where each goes. */
#pragma once

#include "cli/base/error.h"
#include "cli/run/result.h"

typedef struct run_reports RunReports;

struct report_settings {
    char *const *requests; /* FORMAT:FILE; NULL-terminated, or NULL */
    const char *core;      /* the run's other output, or NULL */
    bool quiet;            /* a run that is complete and clean prints nothing */
    bool show_bytes;       /* reports may hold bytes of the heap, and so are private */
};

/* Fails now, rather than after a long run, for a file that cannot be written; but changes none yet. */
struct run_reports *run_reports_new(const struct report_settings *settings, GError **error);
void run_reports_free(struct run_reports *reports);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunReports, run_reports_free)

enum run_input { INPUT_OF_COMMAND, INPUT_OF_SUPPRESSIONS };

/* Fails if a report or the core would overwrite the file `input`, which may be NULL. */
bool run_reports_spare(const struct run_reports *reports, const char *input, enum run_input kind,
                       GError **error);

bool run_reports_make_baseline(const struct run_reports *reports);

/* Lets a baseline keep what the file that it replaces holds. */
bool run_reports_plan_baseline(const struct run_reports *reports, struct suppressions *suppressions,
                               GError **error);

/* Writes them all, even if one fails, and the text to standard error.  A result whose command is still
 * running goes only where the final one can replace it. */
bool run_reports_write(struct run_reports *reports, const struct run_result *result, GError **error);
