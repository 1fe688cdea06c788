/* MTRACE_OPTIONS, read once at start-up. */
#pragma once

#include <limits.h>

#include "libmcheck/rt/base.h"

struct trace_options {
    uint64_t depth, sample_bytes, max_size_mb, collected, help;
    char output[PATH_MAX]; /* absolute; empty when only mtrace()'s text is wanted */
};

extern HIDDEN struct trace_options trace_options;

/* A bad option ends the process, with one line that names it. */
void trace_options_load(void);
