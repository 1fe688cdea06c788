/* Finds our libraries from the CLI's own path, and puts them in a child's environment. */
#pragma once

#include "cli/base/error.h"

/* The absolute path, for g_free, of a library such as "libmcheck.so". */
char *preload_find(const char *name, GError **error);

/* Puts `library` ahead of what `*environment` (as from g_get_environ) already preloads.  Fails for a path
 * with a space or a colon, which the loader would split. */
bool preload_prepend(char ***environment, const char *library, GError **error);

/* `name=value`, for g_free, quoted if the libraries would split it. */
char *preload_option(const char *name, const char *value);

/* Appends `name=value` to the list of options in `variable`, where it overrides an earlier value. */
void preload_set_option(char ***environment, const char *variable, const char *name, const char *value);
