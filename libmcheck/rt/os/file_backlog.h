/* How much more a descriptor has to give. */
#pragma once

#include "libmcheck/rt/base.h"

/* The bytes that a read would get at once, from `offset` or, if that is negative, from where the descriptor
 * stands.  0 where reads stop at the end of a message or a line, or if it cannot be known. */
size_t os_file_backlog(int descriptor, int64_t offset);
