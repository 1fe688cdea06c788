/* Gets the journal's records to the runner's folder.  Private to journal.c. */
#pragma once

#include "libmcheck/format/journal.h"
#include "libmcheck/rt/base.h"

void journal_file_start(const char *folder);

/* Empty if there is no runner. */
const char *journal_file_folder(void);

bool journal_file_append(const struct journal_header *record);

/* Wakes the runner, and returns when it has read what was appended, or after a second or two. */
void journal_file_ring(void);
