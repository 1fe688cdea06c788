/* The `suppressions` option.  With no symbols here, patterns match the paths of modules only. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/text/text.h"

/* Reads the file, once, before any finding; an empty path is none.  A failure is described in `error`. */
bool suppressions_start(const char *path, struct text *error);

/* Takes no lock. */
bool suppressions_hide(const struct finding *finding);
