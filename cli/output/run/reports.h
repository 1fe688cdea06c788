/* The reports that `heapward run` was asked for, and where each goes. */
#pragma once

#include "cli/base/error.h"
#include "cli/run/run.h"

typedef struct run_reports RunReports;

/* `requests` (NULL-terminated, or NULL) are FORMAT:FILE.  Fails now, rather than after a long run, for a
 * file that cannot be written; but changes none yet.  With `quiet`, a clean run prints nothing. */
struct run_reports *run_reports_new(char *const *requests, bool quiet, GError **error);
void run_reports_free(struct run_reports *reports);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunReports, run_reports_free)

bool run_reports_make_baseline(const struct run_reports *reports);

/* Writes them all, even if one fails, and the text to standard error.  A result whose command is still
 * running goes only where the final one can replace it. */
bool run_reports_write(struct run_reports *reports, const struct run_result *result, GError **error);
