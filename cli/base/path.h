/* Paths as users read them. */
#pragma once

/* The rest of `path` if it lies under `folder`, or else NULL.  Both are absolute and canonical. */
const char *path_under(const char *path, const char *folder);

/* Relative to the current folder if it lies there, or else unchanged. */
const char *path_for_display(const char *path);

/* What follows the last slash. */
const char *path_last_part(const char *path);

/* Where opening `path` would create or find a file, for g_free: links are followed, even dangling ones. */
char *path_behind_links(const char *path);
