/* Gathers the raw files of a traced command into one compressed trace while the command runs.  The trace can
 * be read at any moment, and little is left to do at the end. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>

typedef struct collector Collector;

/* Makes the folder for the raw files.  An existing `output` stays until the command has ended or has been
 * recorded for a second, so that a trace that fails at once costs no earlier one. */
struct collector *collector_new(const char *output, GError **error);

/* Removes the folder. */
void collector_free(struct collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

/* For libmtrace's option `output`. */
const char *collector_prefix(const struct collector *collector);

/* Gathers the chunks that are full, and now and then the calls in the others.  Returns whether any were full.
 */
bool collector_poll(struct collector *collector);

struct collection {
    unsigned images;
    /* Those of the images whose record stops early, by cause. */
    unsigned past_max_size, past_file_size, without_room, still_running;
    bool is_saved; /* false if the output is as it was */
};

/* Where the raw files are, for messages. */
const char *collector_base(const struct collector *collector);

/* Gathers the rest, and stops the recording in processes that go on.  False if the output is incomplete. */
bool collector_finish(struct collector *collector, struct collection *collection, GError **error);
