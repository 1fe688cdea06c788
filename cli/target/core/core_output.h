/* Where a new core goes: an output that only its owner may read.  A core is written out of order, so a stream
 * gets a copy at the end. */
#pragma once

#include "cli/base/output.h"

typedef struct core_output {
    int descriptor;    /* an empty regular file, to write the core to */
    char *stream_path; /* of a pipe, a device or "-"; otherwise NULL */
    struct output file;
} CoreOutput;

bool core_output_open(struct core_output *output, const char *path, GError **error);
bool core_output_commit(struct core_output *output, GError **error);

void core_output_clear(struct core_output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CoreOutput, core_output_clear)
