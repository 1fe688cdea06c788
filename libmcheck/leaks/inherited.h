/* The blocks that a forked child got from its parent, which answers for them.  In the child they can look
 * lost when they are not: the registers of the parent's other threads are gone, and so is any variable that
 * the compiler knew the child would not use. */
#pragma once

#include "libmcheck/leaks/census.h"

/* Records the blocks that are live now.  For the child, straight after fork.  False if memory has run out. */
bool inherited_record(void);

/* Makes a root of each recorded block that is still there. */
void inherited_mark(struct census *census);
