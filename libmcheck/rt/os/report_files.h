/* What the log and the list of suppressions need to know of their files. */
#pragma once

#include "libmcheck/rt/base.h"

/* Whether nobody but this process's user may open what `descriptor` refers to. */
bool os_file_is_private(int descriptor);

/* Both return a negated errno value if they fail.  The copy is above the standard streams, and closes on
 * exec. */
long os_file_size(const char *path);
int os_duplicate(int descriptor);
