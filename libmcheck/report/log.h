/* Where the library's text goes: stderr, stdout, or a file that is open only while it is written. */
#pragma once

#include "libmcheck/rt/text/text.h"

/* The caller holds the report lock from before log_open until after log_close. */
struct text log_open(void);
void log_close(struct text *text);

/* While the log is open.  We make the file private, but it may have been there already. */
bool log_may_hold_heap_bytes(void);

/* From now on, text goes to a copy of the stream's descriptor.  Only for a process that is exiting. */
void log_keep_stream(void);
