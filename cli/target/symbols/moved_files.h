/* Where a program's files are now, by --exe and --sysroot: for cores, traces and logs alike. */
#pragma once

#include "cli/base/error.h"

/* Either may be NULL.  A mistyped one would otherwise just give no symbols. */
bool moved_files_check(const char *executable, const char *sysroot, GError **error);

/* Adds, for g_free, the places under `sysroot` where the file that was at `path` may be. */
void moved_files_list(GPtrArray *places, const char *sysroot, const char *path);
