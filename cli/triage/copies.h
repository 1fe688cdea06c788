/* One event is often in several inputs: a log and the core that followed it, a file and syslog, or a report
 * and, after the log was rotated, its repeats.  It must count once. */
#pragma once

#include "cli/triage/bug.h"

/* Of the `struct occurrence`s that are one event, one gets the highest count and the rest get `is_copy` and
 * its bug.  Reorders the list. */
void mark_copies(GPtrArray *occurrences);
