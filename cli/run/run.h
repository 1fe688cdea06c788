/* Runs a command with the library in every process under it, and gathers what they found. */
#pragma once

#include "cli/base/error.h"
#include "cli/run/settings.h"

/* NULL if the command could not be started: see child_failure_status. */
struct run_result *run_command(const struct run_settings *settings, GError **error);
