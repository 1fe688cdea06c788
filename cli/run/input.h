/* Keeps the command's standard input, so that it can be run again on the same bytes. */
#pragma once

#include "cli/base/error.h"

#include <sys/types.h>

/* All zeros passes ours on and keeps nothing. */
struct input {
    int first;   /* for the first run; to be closed once that has started, unless it is 0 */
    bool kept;   /* false for a terminal or a device: later runs then read nothing */
    int file;    /* the kept bytes */
    off_t start; /* where they begin */
};

/* A file is simply opened again.  A pipe is copied, by a thread, as the first run reads it. */
bool input_keep(struct input *input, GError **error);

/* Why the copy of a pipe is cut short, as an errno value; or 0. */
int input_loss(void);

/* A new descriptor with a position of its own, or -1. */
int input_reopen(const struct input *input);
