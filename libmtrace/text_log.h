/* The text that glibc's mtrace() writes to MALLOC_TRACE.  Each line goes out at once, so a crash loses none.
 */
#pragma once

#include "libmcheck/rt/base.h"

/* Both do nothing if the log is that way already. */
void text_log_open(void);
void text_log_close(void);
bool text_log_is_open(void);

/* `sign` is '+', '>' or '!' for a line with a size, and '-' or '<' for one without. */
void text_log_line(char sign, uintptr_t return_address, const void *block, size_t size);

/* Keeps other threads' lines out while a call is under way that frees a block before it is logged.  It nests.
 * It is taken outside the allocator's locks, and is the first that fork takes. */
void text_log_hold(void);
void text_log_release(void);
