/* Maps a shared library without the dynamic loader, so that the program never learns of it.
 *
 * The loader would make the library and its dependencies stand in for any plugin's own copies, would not
 * start the program if one were missing, and cannot be called inside malloc.  This loads no dependencies,
 * runs no constructors and provides no thread-local storage: the functions that are called must need none. */
#pragma once

#include "libmcheck/rt/unwind/dynamic.h"

/* What to bind an import to; NULL for one that will not be called. */
typedef void *import_finder(const char *name, bool is_weak);

/* Looks for the file `name` in LD_LIBRARY_PATH and then in `folders`, a list in the same form. */
bool private_library_load(const char *name, const char *folders, import_finder *find, struct dynamic *tables);
