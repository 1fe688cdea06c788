/* The calls of one process as glibc's mtrace would have written them, for its `mtrace` script. */
#pragma once

#include "cli/trace/trace.h"

#include <stdio.h>

/* The caller must have selected just one image of the trace. */
void mtrace_text_write(FILE *out, struct trace *trace);
