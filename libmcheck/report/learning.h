/* Learning from a finding, in a process that goes on: its block's site becomes a suspect (guard/suspects.h).
 * With the option learned_sites, suspects are kept in a file, from one run to the next. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/text/text.h"

/* Reads that file, if it exists.  A failure is described in `error`. */
bool learning_start(const char *path, struct text *error);

/* Returns whether later blocks from the finding's site will be set apart.  With `to_catch` they get guard
 * pages at first, which cause a second finding.  It may be called under the heap's locks. */
bool learning_note(const struct finding *finding, bool to_catch);

/* Puts into effect what has been noted, and adds it to the file.  No lock is held. */
void learning_apply(void);
