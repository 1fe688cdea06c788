/* Finds out what tells this process from others with the same ID.  Private to journal.c. */
#pragma once

#include "libmcheck/format/journal.h"
#include "libmcheck/rt/base.h"

/* `parent` describes the process whose memory this one inherited, or is all zeros.  It only opens and reads
 * files in /proc, which a sandbox may refuse, and overwrites `scratch` with their text. */
struct journal_writer journal_writer_identify(const struct journal_writer *parent, char *scratch,
                                              size_t size);
