/* Sorts the chunks of a trace that is being opened into its process images, and their streams. */
#pragma once

#include "cli/trace/trace.h"

/* Sets `places` and `images`.  Fails if there is no image. */
bool trace_index(struct trace *trace, GError **error);
