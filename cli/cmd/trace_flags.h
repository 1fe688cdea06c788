/* What the commands that read a TRACE share. */
#pragma once

#include "cli/analysis/profile/profile.h"
#include "cli/cmd/flags.h"

/* Any may be NULL. */
struct trace_flags {
    const char *process, *executable, *sysroot;
    const char *const *wrappers;
    const char *from, *to;
};

/* Opens a trace, selects its processes and time, and profiles it. */
struct profile *profile_path(const char *path, const struct trace_flags *flags, GError **error);

/* Opens a trace for what needs a single process: the busiest of those that `flags` select.  If there were
 * others, standard error says which it took. */
struct trace *open_one_process(const struct command *command, const char *path,
                               const struct trace_flags *flags, GError **error);

/* For output that has no place for them: the trace's problems, on standard error. */
void warn_of_problems(const struct command *command, const struct trace *trace);
