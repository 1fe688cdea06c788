/* Where the library's text goes: stderr, stdout, or a file that is open only while it is written. */
#pragma once

#include "libmcheck/rt/text/text.h"

/* The caller holds the report lock from the one to the other. */
struct text log_open(void);
void log_close(struct text *text);

/* From now on, text goes to a copy of the stream's descriptor.  Only for a process that is exiting. */
void log_keep_stream(void);
