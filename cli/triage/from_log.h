/* The library's reports in a log, as text or JSON, among any other lines and behind any prefix. */
#pragma once

#include "cli/base/error.h"
#include "cli/triage/tally.h"

#include <stdio.h>

bool read_log(const struct reading *reading, FILE *file, GError **error);
