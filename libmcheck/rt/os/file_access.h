/* Who may read a file. */
#pragma once

#include "libmcheck/rt/base.h"

/* Whether nobody but this process's user may open what `descriptor` refers to. */
bool os_file_is_private(int descriptor);
