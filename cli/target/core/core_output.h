/* Where a new core goes.  It is written to a file with no name, and gets its name only when it is whole, so
 * an interrupted or failed dump leaves nothing and replaces nothing.  Only its owner may read it. */
#pragma once

#include "cli/base/error.h"

typedef struct core_output {
    int descriptor;   /* an empty regular file, to write the core to */
    char *path;       /* NULL until opened */
    char *draft_path; /* on a file system that has no nameless files */
    bool is_stream;   /* a pipe, a device or "-", which gets a copy at the end */
} CoreOutput;

bool core_output_open(struct core_output *output, const char *path, GError **error);
bool core_output_commit(struct core_output *output, GError **error);

void core_output_clear(struct core_output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CoreOutput, core_output_clear)
