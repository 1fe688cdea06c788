/* The calls of one process as glibc's mtrace would have written them, for its `mtrace` script. */
#pragma once

#include "cli/trace/trace.h"

#include <stdio.h>

/* One image of the trace is selected. */
void mtrace_text_write(FILE *out, struct trace *trace);
