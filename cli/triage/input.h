/* The files that are to be added up. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct input {
    char *path;       /* "-" is standard input */
    const char *name; /* for messages */
    unsigned index;   /* in the list */
    gint64 modified;  /* as from g_get_real_time; stands in where the contents give no time */
    bool is_empty;
    char *failure; /* why it was passed over, with its name; or NULL */
    char *gap;     /* why it was not read whole; or NULL */
};

/* Of struct input: each of `paths`, with the regular files under a folder in its place, by name.  A file that
 * is reached twice is listed once. */
GPtrArray *inputs_list(char *const *paths);

/* Only the first is kept. */
void input_note_gap(struct input *input, const char *format, ...) G_GNUC_PRINTF(2, 3);
