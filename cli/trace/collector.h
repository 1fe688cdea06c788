/* Gathers the raw files of a traced command into one compressed trace while the command runs.  What has been
 * gathered is punched out of the raw files, so they stay small, and little is left to do at the end. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>

typedef struct collector Collector;

/* Makes the folder for the raw files.  An existing `output` stays until there is something to write. */
struct collector *collector_new(const char *output, GError **error);

/* Removes the folder, and an output that was created but never written. */
void collector_free(struct collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/* For libmtrace's option `output`. */
const char *collector_prefix(const struct collector *collector);

/* Gathers the chunks that are complete.  Returns whether there were any. */
bool collector_poll(struct collector *collector);

struct collection {
    unsigned images;
    unsigned cut, still_running; /* of the images */
};

/* Gathers the rest, and stops the recording in processes that go on.  False if the output is incomplete. */
bool collector_finish(struct collector *collector, struct collection *collection, GError **error);
