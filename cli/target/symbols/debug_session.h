/* libdw's view of a target: the modules whose files were found, and its threads.  libdw parses only those
 * files; it sees the core through our bounded reads. */
#pragma once

#include "cli/target/core/core.h"

#include <elfutils/libdwfl.h>

/* Made on first use; NULL if libdw fails. */
Dwfl *debug_session_of(const struct core *core);

/* NULL if its file was not found. */
Dwfl_Module *debug_session_module(const struct core *core, const struct target_module *module);

void debug_session_free(struct debug_session *session);
